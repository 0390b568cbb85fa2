import { Deferred } from "./deferred.js";
import { SottoError } from "./errors.js";
import * as platform from "./platform/index.js";
import { Queue } from "./queue.js";

/**
 * A long call: await it for the result, or iterate it for the parts, or both. Leaving the loop
 * cancels the work, and the run resolves with what it had so far.
 */
export interface Run<Part, Result> extends Promise<Result>, AsyncIterable<Part> {}

/** The side of a {@link Run} that does the work. */
export class Runner<Part, Result> {
  readonly run: Run<Part, Result>;
  readonly parts = new Queue<Part>();
  readonly #outcome = new Deferred<Result>();
  readonly #over = new AbortController();
  readonly #soFar: () => Result;
  #iterated = false;

  constructor(soFar: () => Result) {
    this.#soFar = soFar;
    this.run = Object.assign(this.#outcome.promise, {
      [Symbol.asyncIterator]: () => this.#iterate(),
    });
  }

  /** Aborted once the run has ended, in whatever way. */
  get over(): AbortSignal {
    return this.#over.signal;
  }

  /** Calls `work` at once. Whatever it throws fails the run. */
  async start(work: () => void | Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Fails the run when the caller's `signal` is aborted, and throws if it already is. */
  obey(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    for (const each of [signal, this.over]) platform.allowManyListeners(each);
    const abort = (): void => {
      this.parts.discard();
      this.fail(signal?.reason);
    };
    signal?.addEventListener("abort", abort, { signal: this.over });
  }

  finish(): void {
    if (this.over.aborted) return;
    this.#outcome.resolve(this.#soFar());
    this.#end();
  }

  fail(error: unknown): void {
    this.#outcome.reject(error);
    this.#end();
  }

  #end(): void {
    this.parts.close();
    this.#over.abort();
  }

  #iterate(): AsyncIterableIterator<Part, undefined> {
    if (this.#iterated) {
      const message = "A run can be iterated only once. Keep its parts, or await its result.";
      throw new SottoError("already-iterated", message);
    }
    this.#iterated = true;
    const iterator: AsyncIterableIterator<Part, undefined> = {
      next: async () => {
        const next = await this.parts.next();
        if (next.done) await this.#outcome.promise;
        return next;
      },
      return: async () => {
        this.parts.discard();
        this.finish();
        return { done: true, value: undefined };
      },
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }
}
