import type { Stats } from "../model.js";

/** Percentiles are of this many of the latest calls. */
const RECENT = 1000;

export interface Timing {
  queueMs: number;
  computeMs: number;
}

/** The figures behind `stats()`. */
export class Tally {
  readonly #recent: Timing[] = [];
  #requests = 0;
  #passes = 0;
  #sequences = 0;

  /** Counts a call, which then adds its time to the result. */
  begin(): Timing {
    const timing = { queueMs: 0, computeMs: 0 };
    this.#recent[this.#requests++ % RECENT] = timing;
    return timing;
  }

  /** Takes the forward passes since the last summary, and the sequences in them. */
  summarise([passes = 0, sequences = 0]: Iterable<number>): Omit<Stats, "memoryBytes"> {
    this.#passes += passes;
    this.#sequences += sequences;
    return {
      requests: this.#requests,
      meanBatchSize: this.#sequences / Math.max(1, this.#passes),
      queueMs: this.#percentiles("queueMs"),
      computeMs: this.#percentiles("computeMs"),
    };
  }

  #percentiles(name: keyof Timing): { p50: number; p95: number } {
    const sorted = Float64Array.from(this.#recent, (timing) => timing[name]).sort();
    const at = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1] ?? 0;
    return { p50: at(0.5), p95: at(0.95) };
  }
}
