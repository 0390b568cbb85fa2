// Decodes a packet of Apple Lossless: adaptive Rice codes, then an adaptive linear predictor.

export interface AlacConfig {
  frameLength: number;
  bitDepth: number;
  /** The Rice coder's parameters, which Apple calls `pb`, `mb` and `kb`. */
  historyRate: number;
  initialHistory: number;
  riceLimit: number;
}

interface Predictor {
  isTwoPass: boolean;
  shift: number;
  riceFactor: number;
  coefficients: Int16Array;
}

const [SINGLE_CHANNEL, CHANNEL_PAIR] = [0, 1];
/** So many ones in a row are followed by the value itself. */
const ESCAPE_PREFIX = 9;
/** This order means that each sample is predicted by the one before. */
const FIRST_DIFFERENCE = 31;

class Bits {
  readonly #view: DataView;
  #at = 0;

  constructor(bytes: Uint8Array) {
    const padded = new Uint8Array(bytes.length + 4);
    padded.set(bytes);
    this.#view = new DataView(padded.buffer);
  }

  /** Up to 25 bits. It throws past the packet's end. */
  peek(count: number): number {
    return count && (this.#view.getUint32(this.#at >> 3) << (this.#at & 7)) >>> (32 - count);
  }

  skip(count: number): void {
    this.#at += count;
  }

  read(count: number): number {
    if (count > 25) return (this.read(count - 16) << 16) | this.read(16);
    const value = this.peek(count);
    this.#at += count;
    return value;
  }
}

const signed = (value: number, bits: number): number => (value << (32 - bits)) >> (32 - bits);
const log2 = (value: number): number => 31 - Math.clz32(value | 1);

function readRice(bits: Bits, k: number, escapeBits: number): number {
  const prefix = Math.clz32(~(bits.peek(ESCAPE_PREFIX) << (32 - ESCAPE_PREFIX)));
  bits.skip(Math.min(prefix + 1, ESCAPE_PREFIX));
  if (prefix === ESCAPE_PREFIX) return bits.read(escapeBits);
  const rest = bits.peek(k);
  bits.skip(rest > 1 ? k : k - 1);
  return (prefix << k) - prefix + Math.max(0, rest - 1);
}

function readResiduals(
  bits: Bits,
  out: Int32Array,
  depth: number,
  { riceFactor }: Predictor,
  { historyRate, initialHistory, riceLimit }: AlacConfig,
): void {
  const rate = (historyRate * riceFactor) >> 2;
  for (let at = 0, history = initialHistory, bias = 0; at < out.length; at++) {
    const value = readRice(bits, Math.min(log2((history >> 9) + 3), riceLimit), depth) + bias;
    out[at] = (value >>> 1) ^ -(value & 1);
    history = value > 0xffff ? 0xffff : history + value * rate - ((history * rate) >> 9);
    bias = 0;
    if (history >= 128 || at + 1 === out.length) continue;
    // After small values comes the length of a run of zeros.
    const zeros = readRice(
      bits,
      Math.min(7 - log2(history) + ((history + 16) >> 6), riceLimit),
      16,
    );
    at += zeros;
    bias = zeros < 0xffff ? 1 : 0;
    history = 0;
  }
}

/** Turns residuals into samples, in place. */
function predict(samples: Int32Array, depth: number, predictor: Predictor): void {
  const { isTwoPass, shift, coefficients } = predictor;
  const order = coefficients.length;
  const sample = (at: number): number => samples[at] as number;
  function integrate(end: number): void {
    for (let at = 1; at < end; at++) samples[at] = signed(sample(at) + sample(at - 1), depth);
  }
  if (isTwoPass) integrate(samples.length);
  if (order === 0) return;
  const warmUp = order === FIRST_DIFFERENCE ? samples.length : order + 1;
  integrate(Math.min(warmUp, samples.length));
  for (let at = warmUp; at < samples.length; at++) {
    const base = sample(at - order - 1);
    let [sum, error] = [1 << (shift - 1), sample(at)];
    for (let tap = 0; tap < order; tap++) {
      sum = (sum + Math.imul(coefficients[tap] as number, sample(at - 1 - tap) - base)) | 0;
    }
    samples[at] = signed(base + (sum >> shift) + error, depth);
    // The coefficients follow the error's sign, from the oldest tap, until it is accounted for.
    const direction = Math.sign(error);
    for (let tap = order - 1; tap >= 0 && error * direction > 0; tap--) {
      const difference = base - sample(at - 1 - tap);
      const step = Math.sign(difference) * direction;
      coefficients[tap] = (coefficients[tap] as number) - step;
      error -= ((difference * step) >> shift) * (order - tap);
    }
  }
}

function readPredictor(bits: Bits): Predictor {
  const [isTwoPass, shift, riceFactor] = [bits.read(4) !== 0, bits.read(4), bits.read(3)];
  const coefficients = Int16Array.from({ length: bits.read(5) }, () => bits.read(16));
  return { isTwoPass, shift, riceFactor, coefficients };
}

/** Mono samples from -1 to 1. Of surround sound, they are the first element's: the centre. */
export function decodePacket(packet: Uint8Array, config: AlacConfig): Float32Array {
  const bits = new Bits(packet);
  const element = bits.read(3);
  if (element !== SINGLE_CHANNEL && element !== CHANNEL_PAIR)
    throw new Error("Not an ALAC packet.");
  bits.skip(4 + 12);
  const [hasLength, lowBits, isVerbatim] = [bits.read(1), 8 * bits.read(2), bits.read(1)];
  const length = hasLength ? Math.min(bits.read(32) >>> 0, config.frameLength) : config.frameLength;
  const channels = Array.from({ length: element + 1 }, () => new Int32Array(length));
  const depth = config.bitDepth - (isVerbatim ? 0 : lowBits);
  let [mixShift, mixWeight] = [0, 0];
  if (isVerbatim) {
    for (let at = 0; at < length; at++) {
      for (const channel of channels) channel[at] = signed(bits.read(depth), depth);
    }
  } else {
    [mixShift, mixWeight] = [bits.read(8), signed(bits.read(8), 8)];
    const predictors = channels.map(() => readPredictor(bits));
    // The low bytes of deep samples are stored apart, and lie below what is played.
    bits.skip(lowBits * length * channels.length);
    for (const [at, channel] of channels.entries()) {
      const [predictor, codedDepth] = [predictors[at] as Predictor, depth + element];
      readResiduals(bits, channel, codedDepth, predictor, config);
      predict(channel, codedDepth, predictor);
    }
  }
  const [first, second = first] = channels as [Int32Array, Int32Array?];
  const [mono, fullScale] = [new Float32Array(length), 2 ** depth];
  for (let at = 0; at < length; at++) {
    const [u, v] = [first[at] as number, second[at] as number];
    // A mixed pair holds a weighted middle, and the left less the right.
    const sum = element && mixWeight ? 2 * (u - ((mixWeight * v) >> mixShift)) + v : u + v;
    mono[at] = sum / fullScale;
  }
  return mono;
}
