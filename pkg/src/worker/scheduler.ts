/** Shares the worker's thread between calls, and with the messages that steer them. */

/** How long a computation runs before waiting messages are let in. */
const SLICE_MS = 8;

export type Lane = "live" | "recorded";

export class Scheduler {
  readonly #last: Record<Lane, Promise<unknown>> = {
    live: Promise.resolve(),
    recorded: Promise.resolve(),
  };
  readonly #channel = new MessageChannel();
  readonly #yielded: (() => void)[] = [];
  #sliceStart = 0;

  constructor() {
    this.#channel.port1.onmessage = () => {
      this.#sliceStart = performance.now();
      this.#yielded.shift()?.();
    };
  }

  /** Runs `step` after the steps that are already in its lane. */
  run(lane: Lane, step: () => Promise<void>): Promise<void> {
    const done = this.#last[lane].then(step);
    this.#last[lane] = done.catch(() => {});
    return done;
  }

  /** Lets messages in if it is time to. A recording also stands aside for live speech. */
  turn(lane: Lane): Promise<void> | undefined {
    if (performance.now() - this.#sliceStart < SLICE_MS) return undefined;
    const yielded = this.yield();
    return lane === "live" ? yielded : yielded.then(() => this.#last.live).then(() => {});
  }

  /** Resolves after the messages that are waiting. A timer would add 4 ms. */
  yield(): Promise<void> {
    return new Promise((resolve) => {
      this.#yielded.push(resolve);
      this.#channel.port2.postMessage(null);
    });
  }
}
