/** The words that a model's threads share. The page makes them, so that it can end the helpers. */

import * as platform from "./platform/index.js";

// Those that threads wait on have a cache line each.
export const UNCLAIMED = 0;
export const TASK = 1;
export const ITEMS = 2;
export const UNFINISHED = 32;
export const SLEEPERS = 64;
export const FAILED = 65;
export const DISMISSED = 66;

export function newPoolState(closed: AbortSignal): Int32Array | undefined {
  if (!platform.canShareMemory()) return undefined;
  const state = new Int32Array(new SharedArrayBuffer(4 * (DISMISSED + 1)));
  // Chromium gives a sleeping worker two seconds to end, and the memory is held until it does.
  closed.addEventListener("abort", () => {
    Atomics.store(state, DISMISSED, 1);
    Atomics.notify(state, UNCLAIMED);
  });
  return state;
}
