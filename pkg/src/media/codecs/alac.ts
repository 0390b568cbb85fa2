/** Apple Lossless, which Voice Memos records in its lossless mode and Chromium cannot decode. */

import { viewOf } from "../bytes.js";
import type { Pcm } from "../types.js";

/** The fields of `ALACSpecificConfig` that decoding needs. */
interface Config {
  frameLength: number;
  depth: number;
  adaptation: number;
  initialMean: number;
  maxRiceBits: number;
}

interface Predictor {
  twoPass: boolean;
  shift: number;
  adaptation: number;
  /** The first weighs the latest sample. */
  weights: Int16Array;
}

const ELEMENT = { single: 0, pair: 1, lowFrequency: 3 };
const MAX_FRAME_LENGTH = 1 << 16;
/** A predictor order that stands for plain differences. */
const DIFFERENCES = 31;
/** From three channels up the centre is stored first. This lists them in WAV's order. */
const SURROUND_ORDER: Record<number, number[]> = {
  3: [1, 2, 0],
  4: [1, 2, 0, 3],
  5: [1, 2, 0, 3, 4],
  6: [1, 2, 0, 5, 3, 4],
  7: [1, 2, 0, 6, 3, 4, 5],
  8: [3, 4, 0, 7, 5, 6, 1, 2],
};

export function alacDecoder(specificConfig: Uint8Array): (packet: Uint8Array) => Pcm {
  const view = viewOf(specificConfig);
  const config: Config = {
    frameLength: view.getUint32(0),
    depth: view.getUint8(5),
    adaptation: view.getUint8(6),
    initialMean: view.getUint8(7),
    maxRiceBits: view.getUint8(8),
  };
  const count = view.getUint8(9);
  const sampleRate = view.getUint32(20);
  return (packet) => {
    const bits = new Bits(packet);
    const channels: Float32Array[] = [];
    while (channels.length < count) channels.push(...readElement(bits, config));
    if (channels.some(({ length }) => length !== channels[0]?.length)) throw corrupt();
    const ordered = SURROUND_ORDER[count]?.flatMap((index) => channels[index] ?? []);
    return { channels: ordered ?? channels, sampleRate };
  };
}

function corrupt(): DOMException {
  return new DOMException("Invalid ALAC packet", "EncodingError");
}

/** Reads one channel or a pair. */
function readElement(bits: Bits, config: Config): Float32Array[] {
  const element = bits.read(3);
  if (!Object.values(ELEMENT).includes(element)) throw corrupt();
  const count = element === ELEMENT.pair ? 2 : 1;
  bits.read(16); // The element's instance tag, and reserved bits.
  const partial = bits.read(1);
  const lowBits = bits.read(2) * 8;
  const verbatim = bits.read(1);
  const length = partial ? bits.read(32) : config.frameLength;
  if (length > MAX_FRAME_LENGTH) throw corrupt();

  const channels = Array.from({ length: count }, () => new Int32Array(length));
  if (verbatim) readInterleaved(bits, channels, config.depth);
  else readCompressed(bits, channels, lowBits, config);
  const spare = 32 - config.depth;
  return channels.map((channel) => new Float32Array(channel.map((x) => x << spare)).map(toUnit));
}

function toUnit(sample: number): number {
  return sample / 2 ** 31;
}

function readInterleaved(bits: Bits, channels: Int32Array[], width: number): void {
  const length = width === 0 ? 0 : (channels[0]?.length ?? 0);
  for (let i = 0; i < length; i++) {
    for (const channel of channels) channel[i] = bits.read(width);
  }
}

function readCompressed(bits: Bits, channels: Int32Array[], lowBits: number, config: Config): void {
  const mixShift = bits.read(8);
  const mixWeight = (bits.read(8) << 24) >> 24;
  const coded = channels.map((samples) => ({ samples, predictor: readPredictor(bits, config) }));
  // Deep samples have their low bytes stored as they are, and only the rest predicted.
  const lows = channels.map(({ length }) => new Int32Array(length));
  readInterleaved(bits, lows, lowBits);

  const width = config.depth - lowBits + channels.length - 1;
  if (width < 1 || width > 32) throw corrupt();
  for (const { samples, predictor } of coded) {
    readResiduals(bits, samples, width, { ...config, adaptation: predictor.adaptation });
    if (predictor.twoPass) accumulate(samples, samples.length, width);
    predict(samples, predictor, width);
  }

  const [left, right] = channels;
  if (left && right && mixWeight !== 0) {
    for (let i = 0; i < left.length; i++) {
      const side = right[i] ?? 0;
      const second = (left[i] ?? 0) - (Math.imul(side, mixWeight) >> mixShift);
      left[i] = second + side;
      right[i] = second;
    }
  }
  for (const [index, low] of lows.entries()) {
    const high = channels[index];
    high?.set(high.map((sample, i) => (sample << lowBits) | (low[i] ?? 0)));
  }
}

function readPredictor(bits: Bits, config: Config): Predictor {
  const twoPass = bits.read(4) !== 0;
  const shift = bits.read(4);
  const adaptation = (bits.read(3) * config.adaptation) >> 2;
  const weights = new Int16Array(bits.read(5)).map(() => bits.read(16));
  return { twoPass, shift, adaptation, weights };
}

/** Golomb codes whose divisor follows a running mean, with run lengths where it is near zero. */
function readResiduals(bits: Bits, residuals: Int32Array, width: number, config: Config): void {
  const { adaptation, maxRiceBits } = config;
  let mean = config.initialMean;
  let afterRun = 0;
  for (let i = 0; i < residuals.length; ) {
    const riceBits = Math.min(31 - Math.clz32((mean >>> 9) + 3), maxRiceBits);
    const folded = bits.readGolomb(riceBits, width) + afterRun;
    residuals[i++] = folded & 1 ? ~(folded >>> 1) : folded >>> 1;
    mean = folded > 0xffff ? 0xffff : mean + folded * adaptation - ((mean * adaptation) >>> 9);
    afterRun = 0;
    if (mean < 128 && i < residuals.length) {
      const runBits = Math.min(Math.clz32(mean | 1) - 24 + ((mean + 16) >> 6), maxRiceBits);
      i += bits.readGolomb(runBits, 16);
      afterRun = 1;
      mean = 0;
    }
  }
}

/** Turns the first `count` values from differences into samples. */
function accumulate(samples: Int32Array, count: number, width: number): void {
  const spare = 32 - width;
  for (let i = 1; i < count; i++) {
    samples[i] = (((samples[i] ?? 0) + (samples[i - 1] ?? 0)) << spare) >> spare;
  }
}

/** Turns residuals into samples in place, with a filter that learns from each one's sign. */
function predict(samples: Int32Array, { weights, shift }: Predictor, width: number): void {
  const order = weights.length;
  if (order === 0) return;
  const warmUp = order === DIFFERENCES ? samples.length : Math.min(order + 1, samples.length);
  accumulate(samples, warmUp, width);
  const spare = 32 - width;
  for (let i = warmUp; i < samples.length; i++) {
    const base = samples[i - order - 1] ?? 0;
    const residual = samples[i] ?? 0;
    let sum = (1 << shift) >> 1;
    for (let k = 0; k < order; k++) {
      sum += Math.imul(weights[k] ?? 0, (samples[i - 1 - k] ?? 0) - base);
    }
    samples[i] = ((base + residual + (sum >> shift)) << spare) >> spare;

    const direction = Math.sign(residual);
    for (let k = order - 1, left = residual; k >= 0 && left * direction > 0; k--) {
      const distance = (samples[i - 1 - k] ?? 0) - base;
      weights[k] = (weights[k] ?? 0) + Math.sign(distance) * direction;
      left -= (order - k) * ((Math.abs(distance) * direction) >> shift);
    }
  }
}

/** Reads a packet, most significant bit first. */
class Bits {
  readonly #view: DataView;
  readonly #end: number;
  #position = 0;

  constructor(bytes: Uint8Array) {
    const padded = new Uint8Array(bytes.length + 5);
    padded.set(bytes);
    this.#view = viewOf(padded);
    this.#end = bytes.length * 8;
  }

  /** Reads 1 to 32 bits. */
  read(count: number): number {
    const value = this.#peek() >>> (32 - count);
    this.#position += count;
    return value;
  }

  /** A unary quotient by 2^bits - 1 and a remainder; or nine ones and the value in full. */
  readGolomb(bits: number, fullWidth: number): number {
    const quotient = Math.min(Math.clz32(~this.#peek()), 9);
    this.#position += Math.min(quotient + 1, 9);
    if (quotient === 9) return this.read(fullWidth);
    const remainder = this.read(bits);
    // A remainder of zero is written one bit shorter.
    if (remainder < 2) this.#position--;
    return quotient * ((1 << bits) - 1) + Math.max(remainder - 1, 0);
  }

  #peek(): number {
    if (this.#position > this.#end) throw corrupt();
    const [byte, used] = [this.#position >> 3, this.#position & 7];
    return (this.#view.getInt32(byte) << used) | (this.#view.getUint8(byte + 4) >> (8 - used));
  }
}
