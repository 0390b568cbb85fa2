/** WebM and Matroska, also when several recordings are joined end to end. */

import { concat, FileWindow, uint } from "../../bytes.js";
import { noSound } from "../../failures.js";
import { joined, steadied } from "../../timestamps.js";
import type { Codec, Container, Damage, FileSlice, Packet } from "../../types.js";
import { lossOf, unlessBroken } from "../unreadable.js";
import { walk } from "./blocks.js";
import { ID, MAX_HEADER_BYTES } from "./ebml.js";
import { type AudioTrack, type Header, readHeader } from "./header.js";

/** The least that a cut is taken to have lost. */
const LEAST_LOSS_SECONDS = 0.02;
/** More than a cluster holds. */
const MAX_UNTIMED_PACKETS = 16_384;
/** The byte rate that is assumed before any audio has been read: 64 kbit/s. */
const USUAL_BYTES_A_SECOND = 8000;

export async function openMatroska(file: FileSlice): Promise<Container> {
  const window = new FileWindow(file);
  const header = await readHeader(window, 0);
  const { audio, duration, end } = header;
  if (audio.length === 0) throw noSound();
  return {
    tracks: audio.map((_, index) => () => joined(recordings(new FileWindow(file), index))),
    // More may follow the segment.
    duration:
      end !== undefined && end < file.size - 1024 ? undefined : await lengthOf(window, header),
    declaresLength: duration !== undefined || end !== undefined,
  };
}

/** The declared duration counts from zero, even where the clusters begin later. */
async function lengthOf(window: FileWindow, header: Header): Promise<number | undefined> {
  const { body, numbers, tick, duration } = header;
  for await (const found of walk(window, body, numbers, 0)) {
    if (found.type === "junk") break;
    if (found.type !== "cluster") continue;
    const start = found.ticks * tick;
    return duration && duration > start ? duration - start : duration;
  }
  return duration;
}

async function* recordings(
  window: FileWindow,
  index: number,
): AsyncGenerator<AsyncIterable<Packet | Damage>> {
  for (let at = 0; at < window.size; ) {
    const header = await unlessBroken(readHeader(window, at));
    const track = header?.audio[index] ?? header?.audio[0];
    if (!header || !track) {
      const next = await window.find(at + 1, 4, (bytes, at) => uint(bytes, at, 4) === ID.ebml);
      yield lossOf(next - at);
      at = next;
      continue;
    }
    const segment = new Segment(window, header, track);
    yield steadied(segment.read());
    at = segment.end;
  }
}

/** Gives one track's packets their times. */
class Segment {
  /** Where the next one begins. It is known once this one has been read. */
  end = Infinity;
  readonly #window: FileWindow;
  readonly #header: Header;
  readonly #track: AudioTrack;
  /** The time of the first block of any track, which is the file's zero. */
  #origin: number | undefined;
  /** The latest time that any track has reached, and the bytes that it took to get there. */
  #reached = 0;
  #bytesRead = 0;
  /** The packets of a cluster whose timestamp is lost. Their times count from that timestamp. */
  #untimed: (Packet | Damage)[] = [];
  /** The likeliest time of the first of them, by the size of the junk before it. */
  #guess = 0;

  constructor(window: FileWindow, header: Header, track: AudioTrack) {
    [this.#window, this.#header, this.#track] = [window, header, track];
  }

  async *read(): AsyncGenerator<Packet | Damage> {
    const { body, numbers, tick } = this.#header;
    const { number, prefix, packetSeconds, delay } = this.#track;
    let codec: Codec | undefined;
    let cluster: number | undefined;
    let lastTicks = -Infinity;
    /** The bytes that were skipped since the last block, unless the clusters had ended. */
    let junk = 0;
    let isPastClusters = false;
    for await (const found of walk(this.#window, body, numbers, number)) {
      if (found.type === "end") this.end = found.at;
      else if (found.type === "metadata") isPastClusters = this.#origin !== undefined;
      else if (found.type === "junk") {
        junk += found.bytes || 1;
        if (found.hidesCluster) cluster = undefined;
      } else if (found.type === "cluster") {
        [cluster, lastTicks, isPastClusters] = [found.ticks * tick, -Infinity, false];
        yield* this.#release(cluster - (this.#origin ?? 0) - delay, junk === 0);
      } else {
        // Where clusters have no size, only the blocks' times show that one began in the junk.
        const step = (found.ticks - lastTicks) * tick;
        const isNewCluster = junk > 0 && step < this.#secondsIn(junk) / 2;
        if (isNewCluster && found.frames) cluster = undefined;
        const time = (cluster ?? 0) + found.ticks * tick;
        this.#origin ??= junk > 0 ? 0 : Math.max(0, time);
        if (cluster !== undefined) this.#reach(time - this.#origin, found.end - body);
        if (!found.frames) continue;
        const items: (Packet | Damage)[] = junk > 0 ? [{ lost: 0 }] : [];
        let at = cluster === undefined ? time : time - this.#origin - delay;
        for (const frame of found.frames) {
          const data = prefix ? concat([prefix, frame]) : frame;
          codec ??= this.#track.codec(data);
          const duration = codec.durationOf?.(data) ?? packetSeconds;
          items.push({ codec, data, time: at, duration });
          at += duration;
        }
        if (cluster !== undefined) {
          this.#reach(at, found.end - body);
          yield* items;
        } else {
          if (isNewCluster || this.#untimed.length > MAX_UNTIMED_PACKETS) yield* this.#release();
          if (this.#untimed.length === 0) this.#guess = this.#reached + this.#secondsIn(junk);
          this.#untimed.push(...items);
        }
        [junk, lastTicks] = [0, found.ticks];
      }
    }
    const { duration } = this.#header;
    const isWhole = junk === 0 || isPastClusters;
    yield* this.#release(
      duration && duration - (this.#origin ?? 0),
      isWhole && numbers.length === 1,
    );
    if (isPastClusters && junk > 0 && this.#missing() < 1) return;
    const lost = this.#lostAtEnd(junk);
    if (lost > 0) yield { lost };
  }

  #reach(time: number, bytes: number): void {
    [this.#reached, this.#bytesRead] = [Math.max(this.#reached, time), bytes];
  }

  #secondsIn(bytes: number): number {
    return bytes / (this.#reached > 0 ? this.#bytesRead / this.#reached : USUAL_BYTES_A_SECOND);
  }

  /** Times the waiting packets by the guess, to end by `end`, or exactly at `end` if they reach it. */
  *#release(end = Infinity, reachesEnd = false): Generator<Packet | Damage> {
    const items = this.#untimed.splice(0);
    const packets = items.filter((item) => "time" in item);
    const [first, last] = [packets[0], packets.at(-1)];
    if (!first || !last) return;
    const span = last.time + last.duration - first.time;
    const latest = reachesEnd && end < Infinity ? end - span : Math.min(this.#guess, end - span);
    const start = Math.max(this.#reached, latest);
    for (const item of items) {
      yield "time" in item ? { ...item, time: item.time - first.time + start } : item;
    }
    this.#reached = start + span;
  }

  /** The seconds by which the longest track is short of the declared duration. */
  #missing(): number {
    return (this.#header.duration ?? 0) - (this.#origin ?? 0) - this.#reached;
  }

  #lostAtEnd(junk: number): number {
    const { duration, end } = this.#header;
    const cut = Math.max(0, (end ?? 0) - this.#window.size);
    const missing = this.#missing();
    if (junk + cut === 0) {
      // Pages that patch a duration into a recording take it from a clock, so it is only rough.
      return missing > 1 + (duration ?? 0) / 10 && end === undefined ? missing : 0;
    }
    if (duration === undefined || missing < -1) {
      return Math.max(this.#secondsIn(junk + cut), LEAST_LOSS_SECONDS);
    }
    if (cut > 0 && junk > MAX_HEADER_BYTES) return Math.max(missing, LEAST_LOSS_SECONDS);
    // What is cut may be only the index, or the junk a tag.
    return missing > LEAST_LOSS_SECONDS / 2 + this.#track.delay ? missing : 0;
  }
}
