import { checkLayout, coded, empty } from "./failures.js";
import type { Decoded, Pcm } from "./types.js";

/** Timestamps stray this far from the sample count without any audio being missing. */
const JITTER_SECONDS = 0.1;
/** All the silence that one file's gaps may add. */
const MAX_SILENCE_SECONDS = 3600;

/** Places decoded packets at their times, and cuts them into pieces of a second. */
export async function* toPieces(
  packets: AsyncIterable<Decoded> | Iterable<Decoded>,
): AsyncGenerator<Pcm> {
  const cutter = new Cutter();
  let silence = 0;
  try {
    for await (const { channels, sampleRate, time = cutter.seconds } of packets) {
      yield* cutter.setLayout(sampleRate, channels.length);
      const atStart = cutter.seconds === 0;
      const gap = time - cutter.seconds;
      if (gap > (atStart ? 0 : JITTER_SECONDS) && silence + gap <= MAX_SILENCE_SECONDS) {
        silence += gap;
        yield* cutter.write([], 0, Math.round(gap * sampleRate));
      }
      const priming = atStart && gap < 0 ? Math.round(-gap * sampleRate) : 0;
      yield* cutter.write(channels, priming, channels[0]?.length ?? 0);
    }
  } catch (error) {
    throw coded(error, `it cannot be decoded past ${cutter.seconds.toFixed(1)} seconds`);
  }
  yield* cutter.flush();
  if (cutter.seconds === 0) throw empty("The file holds no audio samples");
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
