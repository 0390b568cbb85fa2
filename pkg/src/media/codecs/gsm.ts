/** GSM 06.10 full rate as WAV files pack it, which is how voicemail systems store messages. */

import type { BlockCodec } from "./pcm.js";

/** Two frames of 260 bits, least significant bit first. */
const GSM_BLOCK_BYTES = 65;
const GSM_BLOCK_SAMPLES = 320;
const FRAME = 160;
const SUBFRAME = 40;
const MAX_LAG = 120;

/** The bits, scale and offset with which each log-area ratio is coded. */
const RATIO_CODES: [number, number, number][] = [
  [6, 20, 0],
  [6, 20, 0],
  [5, 20, 4],
  [5, 20, -5],
  [4, 13.637, 0.184],
  [4, 15, -3.5],
  [3, 8.334, -0.666],
  [3, 8.824, -2.235],
];
const PITCH_GAINS = [0.1, 0.35, 0.65, 1];
/** The filter moves from the last frame's to this one's: start, end, and this frame's share. */
const BLENDS: [number, number, number][] = [
  [0, 13, 0.25],
  [13, 27, 0.5],
  [27, 40, 0.75],
  [40, FRAME, 1],
];
const DEEMPHASIS = 28180 / 32768;

type ReadBits = (count: number) => number;

export function gsm(sampleRate: number): BlockCodec {
  return {
    name: "GSM",
    sampleRate,
    channels: 1,
    blockBytes: GSM_BLOCK_BYTES,
    blockFrames: GSM_BLOCK_SAMPLES,
    durationOf: ({ length }) =>
      (Math.floor(length / GSM_BLOCK_BYTES) * GSM_BLOCK_SAMPLES) / sampleRate,
    openDecoder: async () => ({ decode: gsmDecoder() }),
  };
}

/** Works in floating point, so it differs from the standard's integer decoder by rounding. */
function gsmDecoder(): (blocks: Uint8Array) => Float32Array[] {
  /** The last `MAX_LAG` values, then this frame's. */
  const excitation = new Float32Array(MAX_LAG + FRAME);
  const lattice = new Float32Array(RATIO_CODES.length + 1);
  let lastRatios = RATIO_CODES.map(() => 0);
  let lag = SUBFRAME;
  let output = 0;

  function excite(read: ReadBits, start: number): void {
    const codedLag = read(7);
    if (codedLag >= SUBFRAME && codedLag <= MAX_LAG) lag = codedLag;
    const gain = PITCH_GAINS[read(2)] ?? 0;
    const grid = read(2);
    const level = read(6);
    const peak = level < 16 ? (level + 1) * 32 : ((level & 7) + 9) << (4 + (level >> 3));
    for (let i = 0; i < SUBFRAME; i++) {
      const onGrid = i >= grid && (i - grid) % 3 === 0 && i - grid < 39;
      const pulse = onGrid ? ((2 * read(3) - 7) / 8) * peak : 0;
      excitation[start + i] = saturate(pulse + gain * (excitation[start + i - lag] ?? 0));
    }
  }

  function decodeFrame(read: ReadBits, samples: Float32Array): void {
    const ratios = RATIO_CODES.map(
      ([bits, scale, offset]) => (read(bits) - 2 ** (bits - 1) - offset) / scale,
    );
    excitation.copyWithin(0, FRAME);
    for (let start = 0; start < FRAME; start += SUBFRAME) excite(read, MAX_LAG + start);
    for (const [start, end, share] of BLENDS) {
      const filter = ratios.map((ratio, k) =>
        reflection(share * ratio + (1 - share) * (lastRatios[k] ?? 0)),
      );
      for (let i = start; i < end; i++) {
        let value = excitation[MAX_LAG + i] ?? 0;
        for (let k = filter.length - 1; k >= 0; k--) {
          const [coefficient, held] = [filter[k] ?? 0, lattice[k] ?? 0];
          value = saturate(value - coefficient * held);
          lattice[k + 1] = held + coefficient * value;
        }
        lattice[0] = value;
        output = saturate(value + DEEMPHASIS * output);
        samples[i] = saturate(2 * output) / 32768;
      }
    }
    lastRatios = ratios;
  }

  return (bytes) => {
    let position = 0;
    const read: ReadBits = (count) => {
      const pair = (bytes[position >> 3] ?? 0) | ((bytes[(position >> 3) + 1] ?? 0) << 8);
      const value = (pair >> (position & 7)) & ((1 << count) - 1);
      position += count;
      return value;
    };
    const samples = new Float32Array(
      Math.floor(bytes.length / GSM_BLOCK_BYTES) * GSM_BLOCK_SAMPLES,
    );
    for (let at = 0; at < samples.length; at += FRAME) decodeFrame(read, samples.subarray(at));
    return [samples];
  };
}

/** The standard's piecewise-linear map from a log-area ratio to a reflection coefficient. */
function reflection(ratio: number): number {
  const size = Math.abs(ratio);
  return Math.sign(ratio) * Math.min(size, size / 2 + 0.3375, size / 8 + 0.796875);
}

function saturate(value: number): number {
  return Math.max(-32768, Math.min(32767, value));
}
