import type { Stats } from "../model.js";

/** Percentiles are of this many of the latest calls. */
const RECENT = 1000;

/** Where one call's time goes. Several parts of it may be under way at once. */
export class Timing {
  queueMs = 0;
  computeMs = 0;
  readonly #onStart: () => void;
  #hasStarted = false;
  readonly #parts = { queued: 0, computing: 0 };
  #since = 0;

  constructor(onStart: () => void) {
    this.#onStart = onStart;
  }

  /** Time in `work` is waiting, unless some part is computing. */
  queued<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#during("queued", work);
  }

  computing<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#during("computing", work);
  }

  /** Counts the call, if it is not yet counted. */
  start(): void {
    if (!this.#hasStarted) this.#onStart();
    this.#hasStarted = true;
  }

  async #during<Result>(
    state: "queued" | "computing",
    work: () => Promise<Result>,
  ): Promise<Result> {
    this.start();
    this.#change(state, 1);
    try {
      return await work();
    } finally {
      this.#change(state, -1);
    }
  }

  #change(state: "queued" | "computing", by: number): void {
    const now = performance.now();
    if (this.#parts.computing > 0) this.computeMs += now - this.#since;
    else if (this.#parts.queued > 0) this.queueMs += now - this.#since;
    this.#parts[state] += by;
    this.#since = now;
  }
}

/** The figures behind `stats()`. */
export class StatsCollector {
  readonly #recent: Timing[] = [];
  #requests = 0;
  #passes = 0;
  #sequences = 0;

  /** Its call counts once it reaches the model. */
  timing(): Timing {
    const timing: Timing = new Timing(() => {
      this.#recent[this.#requests++ % RECENT] = timing;
    });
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

  #percentiles(name: "queueMs" | "computeMs"): { p50: number; p95: number } {
    const sorted = Float64Array.from(this.#recent, (timing) => timing[name]).sort();
    const at = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1] ?? 0;
    return { p50: at(0.5), p95: at(0.95) };
  }
}
