/** MP3 and ADTS files, which are bare runs of frames. */

import { ADTS, EncodedPacketSink, type InputAudioTrack, MP3 } from "mediabunny";
import { FileWindow, tag } from "../bytes.js";
import { inputOf, join, soundOf } from "../demux.js";
import { cutShort } from "../failures.js";
import type { Track } from "../types.js";

const FORMATS = [MP3, ADTS];
/** Encoders differ by a frame or two in what they count. */
const SLACK_SECONDS = 0.15;
/** The share of its frames that a file may lose to glitches. */
const LOSS_SHARE = 0.001;

/**
 * mediabunny ends without an error where the rate or the channel count changes, as it does in
 * joined files and at inserted adverts, so this looks for more audio after each such end.
 */
export async function openMpeg(file: Blob): Promise<Track> {
  const window = new FileWindow(file);
  const parts: Blob[] = [];
  let [start, seconds, promised] = [0, 0, 0];
  while (start < file.size) {
    const input = inputOf(file.slice(start), FORMATS);
    if (!(await input.canRead())) break;
    const audio = await soundOf(input);
    // Priming comes from an encoder's header. With no header, the stated duration is a guess.
    if (start === 0 && (await audio.getFirstTimestamp()) < 0) {
      promised = (await audio.getDurationFromMetadata()) ?? 0;
    }
    const run = await measure(audio, window, start);
    if (run.end === start) break;
    parts.push(file.slice(start, run.end));
    seconds += run.seconds;
    start = run.end + (await id3Bytes(window, run.end));
  }
  if (seconds < promised * (1 - LOSS_SHARE) - SLACK_SECONDS)
    throw cutShort(seconds, promised, "seconds");
  // Any bytes may look like a few frames by chance.
  if (parts.length === 0 || (promised === 0 && start < file.size / 2)) {
    return { name: "this file, which is in no known audio format" };
  }
  return join(parts, FORMATS, seconds);
}

/** The length of the run of frames at `start`, and the byte at which it ends. */
async function measure(
  audio: InputAudioTrack,
  window: FileWindow,
  start: number,
): Promise<{ seconds: number; end: number }> {
  let [seconds, end] = [0, start];
  for await (const { data, timestamp, duration } of new EncodedPacketSink(audio).packets()) {
    // Packets have no position. One may follow a tag, or overlap a frame that is a byte short.
    end = ((await window.find(data, Math.max(start, end - 1))) ?? end) + data.length;
    seconds = timestamp + duration;
  }
  return { seconds, end };
}

/** The size of the ID3v2 tags at `start`. */
export async function id3Bytes(window: FileWindow, start: number): Promise<number> {
  for (let at = start; ; ) {
    const head = await window.read(at, 10);
    if (head.length < 10 || tag(head, 0, 3) !== "ID3" || (head[3] ?? 0) > 4) return at - start;
    const footer = (head[5] ?? 0) & 0x10 ? 10 : 0;
    at += 10 + footer + head.subarray(6).reduce((size, byte) => size * 128 + (byte & 127), 0);
  }
}
