/** Downloads one file, going on from the byte reached for as long as the file stays the same. */

import { named, SottoError } from "../../errors.js";
import * as platform from "../../platform/index.js";
import type { Asking } from "../../platform/types.js";
import { brokeOff, refused, watched } from "../../worker/fetch.js";
import type { Download } from "./partial.js";
import { askedWait, isRetryable, Retries, RetryableError } from "./retries.js";
import { continues, isIdentified, isSame, lengthOf, type Version, versionOf } from "./version.js";

/** Compression that another origin hides can make a body this short seem to be cut. */
const SHORT_BYTES = 1024;
const ABSENT = [401, 403, 404, 410];
/** The hub's `X-Error-Code`s that say more than the status does. */
const HUB_REFUSALS = new Map([
  ["GatedRepo", "is gated. Accept its terms on the hub, and send a token in `headers`"],
  ["RevisionNotFound", "is of a `revision` that the hub does not have. Check it"],
]);

/** Of any file. A request that the browser has queued behind others is not stalled. */
let lastArrival = 0;

interface Connection {
  reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  /** Bytes at its start that the partial download has already. */
  known: number;
  drop: AbortController;
}

export class Transfer {
  readonly partial: Download;
  /** The server has given two versions of the file. */
  hasChanged = false;
  /** The length that the file's own header gives, for a server that gives none. */
  implied: number | undefined;
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #signal: AbortSignal;
  readonly #retries = new Retries();
  #connection: Connection | undefined;
  #first: Version | undefined;
  #isExact = false;
  /** Requests for a range in a row that have brought nothing, though the server is not busy. */
  #emptyRanges = 0;
  #refusesRanges = false;

  constructor(url: URL, headers: Record<string, string>, partial: Download, signal: AbortSignal) {
    this.partial = partial;
    this.#url = url;
    this.#headers = headers;
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#connection?.drop.abort());
  }

  /** As far as it is known. */
  get size(): number {
    return Math.max(this.partial.version?.size ?? 0, this.implied ?? 0, this.partial.size);
  }

  /** The file's size, if that is certain. */
  get exactSize(): number | undefined {
    return this.#isExact ? this.partial.version?.size : undefined;
  }

  /** Asks for the file, and says whether it is there. */
  open(): Promise<boolean> {
    return this.#retried(() => this.#connect());
  }

  /** Reads the rest, calling `onGrowth` as it comes. What that throws ends the download. */
  async finish(onGrowth: () => void): Promise<void> {
    await this.#retried(async () => {
      try {
        if (!this.#connection && !(await this.#connect())) {
          const message = `${named(this.#url)} is no longer there. Check the address.`;
          throw new SottoError("model-not-found", message);
        }
        await this.#read(this.#connection as Connection, onGrowth);
      } finally {
        this.#connection?.drop.abort();
        this.#connection = undefined;
        this.partial.mark();
      }
    });
  }

  #retried<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#retries.run(work, () => this.partial.size, this.#signal);
  }

  async #connect(): Promise<boolean> {
    const { size, version } = this.partial;
    // A whole file is asked for its last byte, which shows whether it has changed.
    const isResumed = isIdentified(version) && !this.#refusesRanges;
    const from = isResumed ? Math.min(size, (version.size ?? size) - 1) : 0;
    const drop = new AbortController();
    this.#connection = { reader: undefined, known: 0, drop };
    try {
      if (from > 0 && this.#emptyRanges++ >= 2) {
        // If this is answered and the range then fails again, the fault is not the connection's.
        await this.#ask({ method: "HEAD" }, drop);
        this.#refusesRanges = true;
      }
      const range = from > 0 ? { range: `bytes=${from}-` } : undefined;
      const response = await this.#ask({ headers: range }, drop);
      const { status } = response;
      if (isRetryable(response)) [this.#emptyRanges, this.#refusesRanges] = [0, false];
      const isPart = from > 0 && status === 206 && continues(response, from, version as Version);
      if (from > 0 && !isPart && !isRetryable(response) && ![200, ...ABSENT].includes(status)) {
        drop.abort();
        this.#refusesRanges = true;
        return await this.#connect();
      }
      if (!this.#isThere(response)) {
        drop.abort();
        return false;
      }
      if (!isPart) this.partial.restart(versionOf(response, lengthOf(response)));
      this.#note(this.partial.version as Version);
      // Another origin's encoding is hidden, but a range is asked for with none.
      this.#isExact = isPart || response.type === "basic";
      const known = isPart ? size - from : 0;
      this.#connection = { reader: response.body?.getReader(), known, drop };
      return true;
    } catch (error) {
      drop.abort();
      throw error;
    }
  }

  #ask(asking: Omit<Asking, "signal">, drop: AbortController): Promise<Response> {
    const response = platform.fetchModelFile(this.#url, this.#headers, {
      ...asking,
      signal: drop.signal,
    });
    return watched(response, drop, () => lastArrival).catch((error: SottoError) => {
      throw error.code === "invalid-option" ? error : new RetryableError(error);
    });
  }

  #note(version: Version): void {
    this.#first ??= version;
    this.hasChanged ||= isIdentified(version) && !isSame(this.#first, version);
  }

  #isThere(response: Response): boolean {
    const { ok, status, headers } = response;
    const refusal = HUB_REFUSALS.get(headers.get("x-error-code") ?? "");
    if (refusal) throw new SottoError("model-not-found", `${named(this.#url)} ${refusal}.`);
    // The hub answers 401 for a repository that is not there, a bucket may answer 400 or 403 for a
    // file that is not, and a dev server answers with its index page.
    const isPage = ok && headers.get("content-type")?.startsWith("text/html");
    if (isPage || [400, ...ABSENT].includes(status)) return false;
    if (ok) return true;
    const error = refused(this.#url, response);
    throw isRetryable(response) ? new RetryableError(error, askedWait(response)) : error;
  }

  async #read({ reader, known, drop }: Connection, onGrowth: () => void): Promise<void> {
    const cut = (cause?: unknown): never => {
      throw new RetryableError(brokeOff(this.#url, cause));
    };
    for (let skip = known; reader; ) {
      const { value } = await watched(reader.read(), drop).catch(cut);
      this.#signal.throwIfAborted();
      if (!value) break;
      [this.#emptyRanges, this.#refusesRanges] = [0, false];
      lastArrival = performance.now();
      this.partial.append(value.subarray(skip));
      skip = Math.max(0, skip - value.length);
      onGrowth();
    }
    const { version, size } = this.partial;
    if ((version?.size ?? 0) > Math.max(size, SHORT_BYTES)) cut();
    if (version) version.size = size;
    this.implied = size;
  }
}
