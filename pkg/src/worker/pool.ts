/** Hands the items of one operation at a time to the model's thread and its helpers. */

import type { Pool } from "../../wasm/cpu/cpu.js";
import {
  DISMISSED,
  dismiss,
  FAILED,
  ITEMS,
  PAGES,
  SLEEPERS,
  TASK,
  UNCLAIMED,
  UNFINISHED,
} from "../pool-state.js";

/** The kernels' entry, which does one item of a task. */
export type Work = (task: number, item: number, thread: number) => void;

/** Longer than the gap between two tokens. After it, a waiting thread sleeps. */
const SPIN_MS = 1;
/** How often the model's thread looks whether the helpers that it waits for were dismissed. */
const WATCH_MS = 100;
const SPINS_A_CLOCK_READ = 256;
const PAGE_BYTES = 1 << 16;

/** After a helper fails, the model's thread does all the work, and `onAlone` is called. */
export function createPool(
  state: Int32Array,
  work: Work,
  threads: number,
  memory: WebAssembly.Memory,
  onAlone: () => void,
): Pool {
  let isAlone = false;
  function share(task: number, items: number): void {
    state[TASK] = task;
    state[ITEMS] = items;
    state[PAGES] = memory.buffer.byteLength / PAGE_BYTES;
    state[UNFINISHED] = items;
    Atomics.store(state, UNCLAIMED, items);
    wake(state, UNCLAIMED);
    takeItems(state, work, 0);
    waitUntil(state, UNFINISHED, false);
  }
  return {
    threads,
    run(task, items) {
      if (!isAlone) share(task, items);
      if (!state[FAILED]) return;
      if (!isAlone) {
        isAlone = true;
        dismiss(state);
        onAlone();
      }
      // An item only writes its outputs, so it can be done again.
      for (let item = 0; item < items; item++) work(task, item, 0);
    },
  };
}

/**
 * A helper's whole life. `start` makes an instance. In Safari 26.2 one never learns that another
 * thread has grown the memory, and traps past its old end, so growth calls for a new one.
 */
export function help(state: Int32Array, start: () => Work, thread: number): void {
  let [pages, current] = [0, (): void => {}] as [number, Work];
  const work: Work = (task, item) => {
    try {
      if (state[PAGES] !== pages) [pages, current] = [state[PAGES] as number, start()];
      if (!state[FAILED]) current(task, item, thread);
    } catch {
      Atomics.store(state, FAILED, 1);
    }
  };
  while (!Atomics.load(state, DISMISSED)) {
    waitUntil(state, UNCLAIMED, true);
    takeItems(state, work, thread);
  }
}

/** The task is read after each claim, since a late helper's claim may be on the next one. */
function takeItems(state: Int32Array, work: Work, thread: number): void {
  let done = 0;
  for (; ; done++) {
    const unclaimed = Atomics.sub(state, UNCLAIMED, 1);
    if (unclaimed <= 0) break;
    work(state[TASK] as number, (state[ITEMS] as number) - unclaimed, thread);
  }
  if (done > 0 && Atomics.sub(state, UNFINISHED, done) === done) wake(state, UNFINISHED);
}

function waitUntil(state: Int32Array, word: number, isPositive: boolean): void {
  let deadline: number | undefined;
  for (let spins = 1; ; spins++) {
    const value = Atomics.load(state, word);
    if (value > 0 === isPositive) return;
    Atomics.pause?.();
    if (spins % SPINS_A_CLOCK_READ !== 0) continue;
    deadline ??= performance.now() + SPIN_MS;
    if (performance.now() < deadline) continue;
    if (Atomics.load(state, DISMISSED)) return;
    Atomics.add(state, SLEEPERS, 1);
    Atomics.wait(state, word, value, word === UNFINISHED ? WATCH_MS : Infinity);
    Atomics.sub(state, SLEEPERS, 1);
    deadline = undefined;
  }
}

function wake(state: Int32Array, word: number): void {
  if (Atomics.load(state, SLEEPERS) > 0) Atomics.notify(state, word);
}
