import { tooLarge, undecodable } from "./failures.js";
import type { DecodeWhole, Pcm, Track } from "./types.js";

/** The browser holds the file and all its samples, at their own rate, while it decodes. */
const MAX_BYTES = 100_000_000;
const MAX_SECONDS = 30 * 60;

/** Has the browser decode in one go what cannot be streamed. */
export async function decodeAtOnce(file: Blob, track: Track, decode: DecodeWhole): Promise<Pcm> {
  if (file.size > MAX_BYTES || (track.duration ?? 0) > MAX_SECONDS) {
    const limit = `${MAX_BYTES / 1e6} MB and ${MAX_SECONDS / 60} minutes`;
    throw track.decodesWhole ? tooLarge(track.name, limit) : undecodable(track.name);
  }
  return decode(await file.arrayBuffer()).catch((cause: unknown) => {
    throw undecodable(track.name, cause);
  });
}
