/** MP4, M4A and MOV, whole or in fragments, also when several recordings are joined end to end. */

import { FileWindow, hasTag } from "../../bytes.js";
import type { BlockCodec } from "../../codecs/pcm.js";
import { damaged, noSound } from "../../failures.js";
import { joined, steadied } from "../../timestamps.js";
import type { Codec, Container, Damage, FileSlice, Packet } from "../../types.js";
import { packetsOf } from "../chunks.js";
import { areTags } from "../tags.js";
import { lossOf, unlessBroken } from "../unreadable.js";
import { type Box, boxAt, childOf, MAX_HEADER_BYTES } from "./boxes.js";
import { codecOf } from "./entry.js";
import { fragmentSamples } from "./fragments.js";
import { type Movie, type MovieTrack, readMovie, type SampleRun, samplesOf } from "./movie.js";

/** The index of a day of video. */
const MAX_INDEX_BYTES = 128 << 20;
const MAX_PACKET_BYTES = 4 << 20;
/** No encoder writes a longer packet of nothing but zeros, but an unfinished copy has them. */
const MAX_ZERO_BYTES = 8;
/** The least that a cut is taken to have lost. */
const LEAST_LOSS_SECONDS = 0.02;
const MAX_LATE_SECONDS = 30;
const TOP_LEVEL =
  /^(ftyp|styp|moov|moof|mdat|mfra|sidx|ssix|prft|emsg|free|skip|wide|uuid|meta|udta|pdin|pnot)$/;

/** One recording. */
interface Part {
  file: FileSlice;
  movie: Movie;
  /** Where its "moov" box ends. */
  body: number;
}

export async function openMp4(file: FileSlice): Promise<Container> {
  const first = await openPart(file);
  const { audio, isFragmented, fragmentedSeconds } = first.movie;
  const [track] = audio;
  if (!track) throw noSound();
  const duration = isFragmented ? fragmentedSeconds : Math.max(0, track.seconds + track.shift);
  const tracks = audio.map((_, index) => () => joined(recordings(first, index)));
  return { tracks, duration, declaresLength: duration !== undefined };
}

async function boxIn(window: FileWindow, at: number): Promise<Box | undefined> {
  const box = boxAt(await window.read(at, MAX_HEADER_BYTES), 0);
  if (!box || !/^[\w ]{4}$/.test(box.type)) return undefined;
  return { type: box.type, start: at + box.start, end: at + box.end };
}

/** The first box at or after `from` that has this type, and begins with a child of that one. */
function findBox(window: FileWindow, from: number, ...kinds: [string, string][]): Promise<number> {
  const matches = (bytes: Uint8Array, at: number): boolean =>
    kinds.some(([type, child]) => hasTag(bytes, at + 4, type) && hasTag(bytes, at + 12, child));
  // None of these is as large as 256 MB.
  return window.find(from, MAX_HEADER_BYTES, (b, at) => (b[at] as number) < 16 && matches(b, at));
}

/** The next fragment, or the next recording. */
function nextFragment(window: FileWindow, from: number): Promise<number> {
  return findBox(window, from, ["moof", "mfhd"], ["ftyp", ""]);
}

async function openPart(file: FileSlice): Promise<Part> {
  const window = new FileWindow(file);
  let box = await boxIn(window, 0);
  while (box && box.type !== "moov") box = await boxIn(window, box.end);
  // The size of the "mdat" box before it may be wrong.
  box ??= await boxIn(window, await findBox(window, 0, ["moov", "mvhd"]));
  if (!box)
    throw damaged("it is cut short: its MP4 index is missing, as in an unfinished recording");
  const body = Math.min(box.end, file.size);
  if (body - box.start > MAX_INDEX_BYTES) throw damaged("its MP4 index is impossibly large");
  return { file, movie: readMovie(await window.read(box.start, body - box.start)), body };
}

async function* recordings(
  first: Part,
  index: number,
): AsyncGenerator<AsyncIterable<Packet | Damage>> {
  for (let [file, part]: [FileSlice, Part | undefined] = [first.file, first]; file.size > 0; ) {
    const track = part?.movie.audio[index] ?? part?.movie.audio[0];
    let end: number;
    if (part && track) {
      const reader = new Reader(part, track);
      yield steadied(reader.read());
      end = reader.end;
    } else {
      end = await findBox(new FileWindow(file), 1, ["ftyp", ""]);
      yield lossOf(end);
    }
    file = file.slice(Math.min(end, file.size));
    part = await unlessBroken(openPart(file));
  }
}

/** Reads one track of one recording. */
class Reader {
  /** Where the next recording begins. It is known once this one has been read. */
  end = Infinity;
  readonly #part: Part;
  readonly #track: MovieTrack;
  readonly #window: FileWindow;
  #codec: BlockCodec | Codec | undefined;
  /** In the track's timescale: the time that is the file's zero, and the end of the last sample. */
  #origin: number | undefined;
  #time = 0;
  /** A corrupt table could name the same bytes without end. */
  #bytesRead = 0;

  constructor(part: Part, track: MovieTrack) {
    [this.#part, this.#track, this.#window] = [part, track, new FileWindow(part.file)];
  }

  async *read(): AsyncGenerator<Packet | Damage> {
    const track = this.#track;
    for (const run of samplesOf(track)) {
      this.#origin = 0;
      yield* this.#packets(run, this.#window.size);
    }
    const unlisted = track.seconds - this.#time / track.timescale;
    if (unlisted > 0) yield { lost: unlisted };
    yield* this.#fragments();
  }

  async *#fragments(): AsyncGenerator<Packet | Damage> {
    const [window, { timescale }, { body, movie }] = [this.#window, this.#track, this.#part];
    /** The bytes that were skipped since the last fragment that could be read. */
    let junk = 0;
    let [at, isCut] = [body, false];
    while (at < window.size) {
      const box = await boxIn(window, at);
      if (box?.type === "ftyp") break;
      if (box && box.type !== "moof" && TOP_LEVEL.test(box.type)) {
        at = Math.min(box.end, window.size);
        continue;
      }
      // What follows a whole file may be a maker's trailer.
      if (!movie.isFragmented) return;
      const fragment = box?.type === "moof" ? await this.#fragment(at, box) : undefined;
      if (!fragment) {
        const next = await nextFragment(window, at + 1);
        if (!(await areTags(window, at, next))) junk += next - at;
        at = next;
        continue;
      }
      const { runs, end, next } = fragment;
      if (runs[0]) {
        if (junk > 0) yield { lost: 0 };
        // A piece of a stream begins at the stream's time, but sound may also begin after a picture.
        const isLate = movie.hasPicture && runs[0].time < MAX_LATE_SECONDS * timescale;
        this.#origin ??= junk > 0 || isLate ? 0 : runs[0].time;
        junk = 0;
      }
      for (const run of runs) yield* this.#packets(run, next);
      const isTagged = await areTags(window, end, next);
      [junk, at, isCut] = [junk + (isTagged ? 0 : Math.max(0, next - end)), next, next < end];
    }
    this.end = at;
    const seconds = (this.#time - (this.#origin ?? 0)) / timescale;
    const missing = (movie.fragmentedSeconds ?? 0) - seconds;
    const estimate = (junk * seconds) / Math.max(1, at - junk - body);
    if (missing > 0 && (junk > 0 || isCut)) yield { lost: missing };
    else if (junk > 0) yield { lost: Math.max(estimate, LEAST_LOSS_SECONDS) };
  }

  /** Its samples, where it says that they end, and where the next box is. Nothing if it is corrupt. */
  async #fragment(
    at: number,
    moof: Box,
  ): Promise<{ runs: SampleRun[]; end: number; next: number } | undefined> {
    const window = this.#window;
    if (moof.end > Math.min(window.size, at + MAX_PACKET_BYTES)) return undefined;
    const content = await window.read(moof.start, moof.end - moof.start);
    const after = await boxIn(window, moof.end);
    const mdat = after?.type === "mdat" ? after : undefined;
    const data = mdat?.start ?? moof.end + 8;
    const runs = fragmentSamples(content, { moof: at, data }, this.#track, this.#time);
    if (!runs) return undefined;
    const reach = runs.reduce(
      (most, run) => Math.max(most, run.start + run.count * run.size),
      data,
    );
    const end = mdat && mdat.end < Infinity && mdat.end >= reach ? mdat.end : reach;
    const isFollowed =
      end === window.size || TOP_LEVEL.test((await boxIn(window, end))?.type ?? "");
    const next = isFollowed ? end : await nextFragment(window, data);
    // Either its sizes are corrupt, or the size of its "mdat" box is.
    if (reach > next && (!mdat || reach > mdat.end)) return undefined;
    return { runs, end, next };
  }

  /** Samples that reach past `limit` are lost. */
  async *#packets(run: SampleRun, limit: number): AsyncGenerator<Packet | Damage> {
    const [window, { timescale, shift, tables }] = [this.#window, this.#track];
    const { start, count, size, ticks } = run;
    const [time, each] = [(run.time - (this.#origin ?? 0)) / timescale + shift, ticks / timescale];
    this.#time = run.time + count * ticks;
    const descriptions = childOf(tables, "stsd") ?? new Uint8Array();
    this.#codec ??= codecOf(descriptions, timescale, await window.read(start, MAX_HEADER_BYTES));
    const codec = this.#codec;
    const room = Math.max(0, Math.min(limit - start, window.size - this.#bytesRead));

    if ("blockBytes" in codec) {
      // QuickTime's older tables count frames, and give each a size of one.
      const bytes =
        size === 1 ? Math.ceil(count / codec.blockFrames) * codec.blockBytes : count * size;
      const held = Math.min(bytes, room);
      this.#bytesRead += held;
      yield* packetsOf(window, start, start + held, codec, time);
      if (held < bytes) yield { lost: count * each * (1 - held / bytes) };
      return;
    }
    const held =
      size > 0 && size <= MAX_PACKET_BYTES ? Math.min(count, Math.floor(room / size)) : 0;
    this.#bytesRead += held * size;
    for (let index = 0; index < held; index++) {
      // A copy does not keep the video around it in memory.
      const data = (await window.read(start + index * size, size)).slice();
      if (size > MAX_ZERO_BYTES && !data.some(Boolean)) yield { lost: each };
      else
        yield {
          codec,
          data,
          time: time + index * each,
          duration: codec.durationOf?.(data) ?? each,
        };
    }
    if (held < count) yield { lost: (count - held) * each };
  }
}
