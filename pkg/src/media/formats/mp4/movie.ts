/** What a "moov" box says of its tracks, and where its tables put their samples. */

import { tag } from "../../bytes.js";
import { damaged } from "../../failures.js";
import { childOf, childrenOf, Fields } from "./boxes.js";

export interface MovieTrack {
  id: number;
  timescale: number;
  /** What to add to a sample's time, in seconds, by the edit list. */
  shift: number;
  /** The seconds of media that its tables hold. */
  seconds: number;
  /** The content of its "stbl" box. */
  tables: Uint8Array;
  /** What a fragment's samples have unless it says otherwise. */
  defaults: { ticks: number; size: number };
}

export interface Movie {
  /** With the enabled ones first. */
  audio: MovieTrack[];
  hasPicture: boolean;
  isFragmented: boolean;
  /** Of a fragmented one, where the header gives it. */
  fragmentedSeconds: number | undefined;
}

/** `count` samples that lie end to end, and are all alike. */
export interface SampleRun {
  start: number;
  count: number;
  size: number;
  /** In the track's timescale: when the first begins, and how long each lasts. */
  time: number;
  ticks: number;
}

export function readMovie(moov: Uint8Array): Movie {
  const timescale = timescaleOf(new Fields(childOf(moov, "mvhd")));
  const traks = childrenOf(moov, "trak");
  if (traks.length === 0) throw damaged("its MP4 index is incomplete");
  const isEnabled = (trak: Uint8Array): number => new Fields(childOf(trak, "tkhd")).flags & 1;
  const kindOf = (trak: Uint8Array): string => tag(childOf(trak, "mdia", "hdlr") ?? trak, 8);
  const hasPicture = traks.some((trak) => kindOf(trak) === "vide");
  const played = traks.filter((trak) => /^(vide|soun)$/.test(kindOf(trak)));
  const origin = played.reduce((least, trak) => Math.min(least, editsOf(trak).delay), Infinity);
  const audio = traks
    .filter((trak) => kindOf(trak) === "soun")
    .sort((a, b) => isEnabled(b) - isEnabled(a))
    .map((trak) => readTrack(trak, moov, timescale, origin));
  const extension = childOf(moov, "mvex");
  const fragmentedSeconds = new Fields(childOf(extension, "mehd")).time() / timescale || undefined;
  return { audio, hasPicture, isFragmented: extension !== undefined, fragmentedSeconds };
}

/** Reads an "mvhd" or "mdhd" box up to its timescale, or a "tkhd" box up to its track's id. */
function timescaleOf(header: Fields): number {
  header.time();
  header.time();
  return header.next();
}

/** Only the start of an edit list is followed: a delay in the movie's ticks, and priming in the track's. */
function editsOf(trak: Uint8Array): { delay: number; priming?: number } {
  const edits = new Fields(childOf(trak, "edts", "elst"));
  if (edits.next() === 0) return { delay: 0 };
  let delay = 0;
  while (edits.bytesLeft > 0) {
    const [length, start] = [edits.time(), edits.optionalTime(), edits.next()];
    if (start !== undefined) return { delay, priming: start };
    delay += length;
  }
  return { delay, priming: 0 };
}

/** `origin` is when the movie's first track begins. */
function readTrack(
  trak: Uint8Array,
  moov: Uint8Array,
  movieTimescale: number,
  origin: number,
): MovieTrack {
  const id = timescaleOf(new Fields(childOf(trak, "tkhd")));
  const timescale = timescaleOf(new Fields(childOf(trak, "mdia", "mdhd")));
  const tables = childOf(trak, "mdia", "minf", "stbl");
  if (!tables || !timescale) throw damaged("its MP4 index is incomplete");

  const { delay, priming = statedPriming(moov) } = editsOf(trak);
  const shift = (delay - origin) / (movieTimescale || 1) - priming / timescale;

  const durations = new Fields(childOf(tables, "stts"));
  let ticks = 0;
  for (durations.next(); durations.bytesLeft > 0; ) ticks += durations.next() * durations.next();

  const defaults = childrenOf(childOf(moov, "mvex"), "trex")
    .map((trex) => new Fields(trex))
    .map((trex) => ({ id: trex.next(), entry: trex.next(), ticks: trex.next(), size: trex.next() }))
    .find((trex) => trex.id === id) ?? { ticks: 0, size: 0 };
  return { id, timescale, shift, seconds: ticks / timescale, tables, defaults };
}

/** Apple's encoders state the priming in a tag, as the second of several hexadecimal numbers. */
function statedPriming(moov: Uint8Array): number {
  const items = childOf(childOf(moov, "udta", "meta")?.subarray(4), "ilst");
  const texts = childrenOf(items, "----").map((item) => tag(item, 0, 128));
  const match = /iTunSMPB.* [0-9A-F]{8} ([0-9A-F]{8}) [0-9A-F]{8} [0-9A-F]{16}/is.exec(
    texts.join(),
  );
  return Number.parseInt(match?.[1] ?? "0", 16);
}

/** The samples in a track's tables, in order. */
export function* samplesOf({ tables }: MovieTrack): Generator<SampleRun> {
  const fieldsOf = (type: string): Fields => new Fields(childOf(tables, type));
  const isWide = childOf(tables, "co64") !== undefined;
  const [offsets, chunks] = [fieldsOf(isWide ? "co64" : "stco"), fieldsOf("stsc")];
  const [sizes, durations] = [fieldsOf("stsz"), fieldsOf("stts")];
  const fixedSize = sizes.next();
  let samplesLeft = sizes.next();
  if (!fixedSize) samplesLeft = Math.min(samplesLeft, Math.floor(sizes.bytesLeft / 4));
  for (const table of [offsets, chunks, durations]) table.next();

  let [nextChange, perChunk] = [chunks.next(), 0];
  let [time, ticks, ticksLeft] = [0, 0, 0];
  for (let chunk = 1; offsets.bytesLeft > 0; chunk++) {
    let start = offsets.next(isWide ? 8 : 4);
    if (chunk === nextChange)
      [perChunk, , nextChange] = [chunks.next(), chunks.next(), chunks.next()];
    for (let left = Math.min(perChunk, samplesLeft); left > 0; ) {
      while (ticksLeft === 0 && durations.bytesLeft > 0) {
        [ticksLeft, ticks] = [durations.next(), durations.next()];
      }
      ticksLeft ||= Infinity;
      // PCM has a sample for each frame, so those go together.
      const [count, size] = fixedSize ? [Math.min(left, ticksLeft), fixedSize] : [1, sizes.next()];
      yield { start, count, size, time, ticks };
      start += count * size;
      time += count * ticks;
      left -= count;
      ticksLeft -= count;
      samplesLeft -= count;
    }
  }
}
