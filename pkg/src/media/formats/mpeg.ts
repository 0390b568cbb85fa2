/** MP3, MP2 and ADTS files, which are bare runs of frames with no timestamps. */

import { FileWindow } from "../bytes.js";
import { adtsHeader } from "../codecs/aac.js";
import { type EncoderHeader, encoderHeader, type FrameHeader, mpegHeader } from "../codecs/mpeg.js";
import { undecodable } from "../failures.js";
import type { Codec, Container, Damage, FileSlice, Packet } from "../types.js";
import { areTags, id3Bytes } from "./tags.js";

/** Enough for any frame's header, and for the signature of an encoder's. */
const HEADER_BYTES = 40;
/** Any bytes may look like a frame by chance, so a run must begin with this many. */
const CONFIRMING_FRAMES = 3;
const MAX_FRAME_BYTES = 8191;
/** A run this long shows that a file is audio, however much of it is not. */
const CONVINCING_FRAMES = 16;
/** Encoders differ by a frame in what they count. */
const SLACK_FRAMES = 1;

/** Frames of one kind, end to end. */
interface Run {
  start: number;
  end: number;
  count: number;
  seconds: number;
  first: FrameHeader;
  /** It begins a file, which may be one of several that were joined. */
  encoder: EncoderHeader | undefined;
  /** The bytes after it that are neither audio nor tags, and the seconds that were lost there. */
  junk: number;
  lost: number;
}

export async function openMpeg(file: FileSlice): Promise<Container> {
  const window = new FileWindow(file);
  const runs = await findRuns(window);
  const [first] = runs;
  const isAudio =
    runs.some(({ encoder, count }) => encoder || count >= CONVINCING_FRAMES) ||
    sum(runs, ({ start, end }) => end - start) > file.size / 2;
  if (!first || !isAudio) throw undecodable("this file, which is in no known audio format");

  const secondsAByte = sum(runs, (run) => run.seconds) / sum(runs, (run) => run.end - run.start);
  const parts: Run[][] = [];
  for (const run of runs) {
    if (run.encoder || parts.length === 0) parts.push([]);
    parts.at(-1)?.push(run);
  }
  for (const part of parts) timeLosses(part, secondsAByte || 0, file.size);
  // Taggers pad with zeros, and a recorded stream begins within a frame.
  const lead = first.start - (await window.find(0, 0, (bytes, at) => bytes[at]));
  const lostAtStart = !first.encoder && lead > first.first.length ? first.start * secondsAByte : 0;
  const priming = (first.encoder?.delay ?? 0) / first.first.codec().sampleRate;
  return {
    tracks: [() => read(new FileWindow(file), runs, lostAtStart, priming)],
    duration: Math.max(0, lostAtStart - priming + sum(runs, (run) => run.seconds + run.lost)),
    declaresLength: parts.every(([run]) => run?.encoder?.count),
  };
}

function sum(runs: Run[], measure: (run: Run) => number): number {
  return runs.reduce((total, run) => total + measure(run), 0);
}

function headerAt(bytes: Uint8Array, at: number): FrameHeader | undefined {
  return adtsHeader(bytes, at) ?? mpegHeader(bytes, at);
}

function beginsRun(bytes: Uint8Array, start: number): boolean {
  const kind = headerAt(bytes, start)?.kind;
  if (!kind) return false;
  let at = start;
  // The search sees past three frames, so only the file ends at the end of `bytes`.
  for (let count = 0; count < CONFIRMING_FRAMES && at !== bytes.length; count++) {
    const header = headerAt(bytes, at);
    if (header?.kind !== kind) return false;
    at += header.length;
  }
  return true;
}

async function findRuns(window: FileWindow): Promise<Run[]> {
  const runs: Run[] = [];
  for (let end = 0; ; ) {
    const from = end + (await id3Bytes(window, end));
    // A whole file may be one or two frames, and a cut one may have only its encoder's header.
    const isHeaded = from === 0 && encoderHeader(await window.read(0, HEADER_BYTES));
    const span = CONFIRMING_FRAMES * MAX_FRAME_BYTES;
    const start = isHeaded ? 0 : await window.find(from, span, beginsRun);
    const last = runs.at(-1);
    if (last && !(await areTags(window, end, start))) last.junk = start - end;
    const run = await runAt(window, start);
    if (!run) return runs;
    runs.push(run);
    end = run.end;
  }
}

async function runAt(window: FileWindow, start: number): Promise<Run | undefined> {
  const first = headerAt(await window.read(start, HEADER_BYTES), 0);
  if (!first) return undefined;
  const encoder = encoderHeader(await window.read(start, first.length));
  const audio = encoder ? start + first.length : start;
  const run = { start: audio, end: audio, count: 0, seconds: 0, first, encoder, junk: 0, lost: 0 };
  for (;;) {
    const bytes = await window.read(run.end, HEADER_BYTES);
    const header = headerAt(bytes, 0);
    if (header?.kind !== first.kind || encoderHeader(bytes)) return run;
    if (run.end + header.length > window.size) return run.end > start ? run : undefined;
    run.end += header.length;
    run.seconds += header.duration;
    run.count++;
  }
}

/**
 * Works out how long the junk after each run lasted: by the bitrate, or better by the count of
 * frames that the encoder declared.
 */
function timeLosses(part: Run[], secondsAByte: number, fileBytes: number): void {
  for (const run of part) run.lost = run.junk * secondsAByte;
  const [{ encoder, first }, last] = [part[0] as Run, part.at(-1) as Run];
  const endsInJunk = last.junk > 0 && last.end + last.junk === fileBytes;
  if (endsInJunk) last.lost = Math.max(last.lost, first.duration);
  if (!encoder?.count) return;
  const missingFrames = encoder.count - sum(part, (run) => run.count);
  // A file with no header of its own has been joined on.
  if (missingFrames < -SLACK_FRAMES) return;
  const estimate = sum(part, (run) => run.lost);
  const missing = missingFrames > SLACK_FRAMES || estimate ? missingFrames * first.duration : 0;
  // A file that is cut nearly always ends within a frame. The holes do not explain that loss.
  const isCut = estimate === 0 || endsInJunk;
  const inHoles = estimate - (isCut ? last.lost : 0);
  const scale = inHoles && Math.min(Math.max(0, missing) / inHoles, isCut ? 1 : Infinity);
  for (const run of part) run.lost *= scale;
  if (isCut) last.lost = Math.max(0, missing - inHoles * scale);
}

async function* read(
  window: FileWindow,
  runs: Run[],
  lostAtStart: number,
  priming: number,
): AsyncGenerator<Packet | Damage> {
  if (lostAtStart > 0) yield { lost: lostAtStart };
  let time = lostAtStart - priming;
  const codecs = new Map<string, Codec>();
  for (const { start, end, first, lost } of runs) {
    const codec = codecs.get(first.kind) ?? first.codec();
    codecs.set(first.kind, codec);
    for (let at = start; at < end; ) {
      const { length, duration } = headerAt(await window.read(at, HEADER_BYTES), 0) as FrameHeader;
      yield { codec, data: await window.read(at, length), time, duration };
      at += length;
      time += duration;
    }
    if (lost > 0) yield { lost };
    time += lost;
  }
}
