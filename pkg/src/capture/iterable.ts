import { SottoError } from "../errors.js";
import { describe, kindOf } from "../options.js";
import * as platform from "../platform/index.js";
import type { Feed } from "./feed.js";

/** A source that is always ready would otherwise keep the page's other tasks from running. */
const CHUNKS_A_TASK = 1000;

/** Feeds the caller's chunks, no faster than the worker takes them. */
export async function pump(
  source: AsyncIterable<unknown>,
  sampleRate: number,
  feed: Feed,
): Promise<void> {
  try {
    const chunks = source[Symbol.asyncIterator]();
    // `for await` would close the source only after its next chunk, which may never come.
    const close = async (): Promise<unknown> => chunks.return?.();
    feed.ended.addEventListener("abort", () => close().catch(platform.reportError));
    // The source may use the run, which the caller does not have yet.
    await undefined;
    for (let count = 1; !feed.ended.aborted; count++) {
      const { done, value } = await chunks.next();
      if (done) break;
      feed.push(copyOf(value), sampleRate);
      await feed.room();
      if (count % CHUNKS_A_TASK === 0) await new Promise((resolve) => setTimeout(resolve));
    }
    feed.end("source");
  } catch (error) {
    feed.fail(error);
  }
}

function copyOf(chunk: unknown): Float32Array<ArrayBuffer> {
  if (kindOf(chunk) !== "Float32Array") {
    const advice = "Yield Float32Arrays of mono samples, from -1 to 1.";
    throw new SottoError("invalid-audio", `The source yielded ${describe(chunk)}. ${advice}`);
  }
  try {
    return new Float32Array(chunk as Float32Array);
  } catch (cause) {
    const problem =
      "The source yielded an array whose memory was transferred (detached) or shrunk.";
    throw new SottoError("invalid-audio", `${problem} Yield a copy.`, { cause });
  }
}
