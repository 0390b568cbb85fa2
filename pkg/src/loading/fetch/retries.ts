/** How long a download waits after a failure, and when it gives up. */

import { SottoError } from "../../errors.js";

/** After each failure in a row that brought no new bytes. */
const WAITS_MS = [250, 1000, 2000, 4000];
const MOST_FAILURES = 100;
/** A server that asks for a longer wait than this is not tried again. */
const LONGEST_WAIT_SECONDS = 60;

/** A failure that a later try may not meet. */
export class RetryableError extends Error {
  readonly error: SottoError;
  /** What the server asked for. */
  readonly waitSeconds: number;

  constructor(error: SottoError, waitSeconds = 0) {
    super(error.message);
    this.error = error;
    this.waitSeconds = waitSeconds;
  }
}

export function isRetryable({ status }: Response): boolean {
  return [408, 429, 500, 502, 503, 504].includes(status);
}

/** From `Retry-After`, or from the hub's `RateLimit: "resolvers";r=0;t=55`. */
export function askedWait({ status, headers }: Response): number {
  const after = headers.get("retry-after") ?? "";
  const reset =
    status === 429 ? /;\s*t=(\d+)/.exec(headers.get("ratelimit") ?? "")?.[1] : undefined;
  const seconds = /^\d+$/.test(after) ? Number(after) : (Date.parse(after) - Date.now()) / 1000;
  return Math.max(0, seconds || Number(reset ?? 0));
}

export class Retries {
  #failures = 0;
  #inARow = 0;
  #furthest = 0;

  /** Does `work` until it succeeds. `reached` says how far the download is. */
  async run<Result>(
    work: () => Promise<Result>,
    reached: () => number,
    signal: AbortSignal,
  ): Promise<Result> {
    for (;;) {
      signal.throwIfAborted();
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof RetryableError)) throw error;
        signal.throwIfAborted();
        const ms = this.#wait(error, reached());
        await new Promise((resolve) => {
          setTimeout(resolve, ms);
          signal.addEventListener("abort", resolve);
        });
      }
    }
  }

  #wait({ error, waitSeconds }: RetryableError, reached: number): number {
    if (reached > this.#furthest) [this.#furthest, this.#inARow] = [reached, 0];
    if (waitSeconds > LONGEST_WAIT_SECONDS) {
      const asked = `The server asks for a wait of ${Math.ceil(waitSeconds)} seconds.`;
      throw new SottoError(error.code, `${error.message} ${asked}`);
    }
    const usual = WAITS_MS[this.#inARow++];
    const wasNeverOnline = globalThis.navigator?.onLine === false && this.#furthest === 0;
    if (usual === undefined || wasNeverOnline || ++this.#failures > MOST_FAILURES) throw error;
    return Math.max(usual, 1000 * waitSeconds);
  }
}
