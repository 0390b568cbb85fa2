import { checkLayout, coded, damaged, empty, lostAudio } from "./failures.js";
import { JITTER_SECONDS } from "./timestamps.js";
import type { Damage, Decoded, Pcm, Span } from "./types.js";

/** All the silence that one file's gaps may add. */
const MAX_SILENCE_SECONDS = 3600;
/** A file that declares its length may lose this much of it and still resolve. */
const TOLERATED_SECONDS = 2;
/** Anything shorter is the rounding of timestamps. */
const LEAST_LOSS_SECONDS = 0.002;
/** Losses that are closer than this are reported as one. */
const LEAST_ISLAND_SECONDS = 0.1;

/** Places decoded packets at their times, cuts them into pieces of a second, and reports the holes. */
export async function* toPieces(
  sound: AsyncIterable<Decoded | Damage>,
  declaresLength: boolean,
  onLoss: (span: Span) => void,
): AsyncGenerator<Pcm> {
  const [cutter, losses] = [new Cutter(), new Losses(onLoss)];
  let [silence, skipped] = [0, 0];
  /** The least that was lost since the last packet, if there is damage there. */
  let lost: number | undefined;
  try {
    for await (const item of sound) {
      if ("lost" in item) {
        lost = (lost ?? 0) + item.lost;
        continue;
      }
      const { channels, sampleRate, time } = item;
      yield* cutter.setLayout(sampleRate, channels.length);
      const atStart = cutter.seconds === 0;
      let gap = time - skipped - cutter.seconds;
      if (silence + gap > MAX_SILENCE_SECONDS) [skipped, gap] = [skipped + gap, 0];
      if (lost !== undefined) losses.add(cutter.seconds, Math.max(gap, lost));
      if (gap > (atStart || lost !== undefined ? 0 : JITTER_SECONDS)) {
        silence += gap;
        yield* cutter.write([], 0, Math.round(gap * sampleRate));
      }
      lost = undefined;
      const priming = atStart && gap < 0 ? Math.round(-gap * sampleRate) : 0;
      yield* cutter.write(channels, priming, channels[0]?.length ?? 0);
      losses.reportBefore(cutter.seconds);
    }
  } catch (error) {
    yield* cutter.flush();
    losses.reportBefore(Infinity);
    throw coded(error, `it cannot be read past ${cutter.seconds.toFixed(1)} seconds`);
  }
  yield* cutter.flush();
  losses.add(cutter.seconds, lost ?? 0);
  losses.reportBefore(Infinity);
  if (cutter.seconds === 0) {
    if (lost === undefined) throw empty("The file holds no audio samples");
    throw damaged("none of its audio can be read");
  }
  if (declaresLength && losses.seconds > TOLERATED_SECONDS) {
    throw lostAudio(losses.seconds, cutter.seconds + (lost ?? 0), Boolean(lost));
  }
}

class Losses {
  /** Lost so far. */
  seconds = 0;
  readonly #report: (span: Span) => void;
  #latest: Span | undefined;

  constructor(report: (span: Span) => void) {
    this.#report = report;
  }

  add(start: number, seconds: number): void {
    if (seconds < LEAST_LOSS_SECONDS) return;
    this.seconds += seconds;
    this.#latest ??= { start, end: start };
    this.#latest.end = Math.max(this.#latest.end, start + seconds);
  }

  /** Reports the latest loss, once none from `time` on could join it. */
  reportBefore(time: number): void {
    if (!this.#latest || time < this.#latest.end + LEAST_ISLAND_SECONDS) return;
    this.#report(this.#latest);
    this.#latest = undefined;
  }
}

class Cutter {
  /** Written so far. */
  seconds = 0;
  #buffers: Float32Array[] = [];
  #sampleRate = 0;
  #filled = 0;

  *setLayout(sampleRate: number, channels: number): Generator<Pcm> {
    checkLayout(sampleRate, channels);
    if (sampleRate === this.#sampleRate && channels === this.#buffers.length) return;
    yield* this.flush();
    this.#buffers = Array.from({ length: channels }, () => new Float32Array(sampleRate));
    this.#sampleRate = sampleRate;
  }

  /** Appends frames `from` to `to` of the channels, or that much silence if there are none. */
  *write(channels: Float32Array[], from: number, to: number): Generator<Pcm> {
    const capacity = Math.floor(this.#sampleRate);
    for (let at = from; at < to; ) {
      const count = Math.min(to - at, capacity - this.#filled);
      for (const [index, buffer] of this.#buffers.entries()) {
        const channel = channels[index];
        if (channel) buffer.set(channel.subarray(at, at + count), this.#filled);
        else buffer.fill(0, this.#filled, this.#filled + count);
      }
      at += count;
      this.#filled += count;
      this.seconds += count / this.#sampleRate;
      if (this.#filled === capacity) yield* this.flush();
    }
  }

  *flush(): Generator<Pcm> {
    if (this.#filled === 0) return;
    const channels = this.#buffers.map((buffer) => buffer.slice(0, this.#filled));
    this.#filled = 0;
    yield { channels, sampleRate: this.#sampleRate };
  }
}
