/** Hands the items of one operation at a time to the model's thread and its helpers. */

import type { Pool } from "../../wasm/cpu/cpu.js";
import { DISMISSED, FAILED, ITEMS, SLEEPERS, TASK, UNCLAIMED, UNFINISHED } from "../pool-state.js";

/** The kernels' entry, which does one item of a task. */
export type Work = (task: number, item: number, thread: number) => void;

/** Longer than the gap between two tokens. After it, a waiting thread sleeps. */
const SPIN_MS = 1;
const SPINS_A_CLOCK_READ = 256;

export function createPool(state: Int32Array, work: Work, threads: number): Pool {
  return {
    threads,
    run(task, items) {
      state[TASK] = task;
      state[ITEMS] = items;
      state[UNFINISHED] = items;
      Atomics.store(state, UNCLAIMED, items);
      wake(state, UNCLAIMED);
      takeItems(state, work, 0);
      waitUntil(state, UNFINISHED, false);
      if (state[FAILED]) throw new WebAssembly.RuntimeError("a helper thread failed");
    },
  };
}

/** A helper's whole life. */
export function help(state: Int32Array, work: Work, thread: number): void {
  try {
    while (!Atomics.load(state, DISMISSED)) {
      waitUntil(state, UNCLAIMED, true);
      takeItems(state, work, thread);
    }
  } catch (error) {
    Atomics.store(state, FAILED, 1);
    Atomics.store(state, UNFINISHED, 0);
    wake(state, UNFINISHED);
    throw error;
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
    if (word === UNCLAIMED && Atomics.load(state, DISMISSED)) return;
    Atomics.add(state, SLEEPERS, 1);
    Atomics.wait(state, word, value);
    Atomics.sub(state, SLEEPERS, 1);
    deadline = undefined;
  }
}

function wake(state: Int32Array, word: number): void {
  if (Atomics.load(state, SLEEPERS) > 0) Atomics.notify(state, word);
}
