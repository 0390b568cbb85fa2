import { FLAC } from "mediabunny";
import { inputOf, soundOf, trackOf, withLengthCheck } from "../demux.js";
import type { Track } from "../types.js";

/** The header counts samples exactly, so this allows only for rounding. */
const SLACK_SECONDS = 0.01;

export async function openFlac(file: Blob): Promise<Track> {
  return withLengthCheck(await trackOf(await soundOf(inputOf(file, [FLAC]))), SLACK_SECONDS);
}
