/** The words that a model's threads share. The page makes them, so that it can end the helpers. */

import * as platform from "./platform/index.js";

// Those that threads wait on have a cache line each.
export const UNCLAIMED = 0;
export const TASK = 1;
export const ITEMS = 2;
/** The size of the memory, in pages. */
export const PAGES = 3;
export const UNFINISHED = 32;
export const SLEEPERS = 64;
export const FAILED = 65;
export const DISMISSED = 66;

export function newPoolState(closed: AbortSignal): Int32Array | undefined {
  if (!platform.canShareMemory()) return undefined;
  const state = new Int32Array(new SharedArrayBuffer(4 * (DISMISSED + 1)));
  // Chromium gives a sleeping worker two seconds to end, and the memory is held until it does.
  closed.addEventListener("abort", () => dismiss(state));
  return state;
}

/** A helper may be ended in the middle of an item, so the model's thread stops counting on them. */
export function dismiss(state: Int32Array): void {
  Atomics.store(state, FAILED, 1);
  Atomics.store(state, DISMISSED, 1);
  Atomics.notify(state, UNCLAIMED);
}
