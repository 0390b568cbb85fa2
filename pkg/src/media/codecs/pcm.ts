/** Uncompressed samples, and the two telephone laws. */

import { viewOf } from "../bytes.js";
import type { Codec } from "../types.js";
import { unknownCodec } from "./others.js";

export type Encoding = "signed" | "unsigned" | "float" | "a-law" | "mu-law";

export interface PcmLayout {
  encoding: Encoding;
  /** Of one sample. */
  bytes: number;
  littleEndian: boolean;
  sampleRate: number;
  channels: number;
}

type ReadSample = (view: DataView, at: number, littleEndian: boolean) => number;

const READERS: Record<string, ReadSample> = {
  "unsigned 1": (view, at) => view.getUint8(at) / 2 ** 7 - 1,
  "signed 1": (view, at) => view.getInt8(at) / 2 ** 7,
  "signed 2": (view, at, little) => view.getInt16(at, little) / 2 ** 15,
  "signed 3": (view, at, little) =>
    (view.getInt16(little ? at + 1 : at, little) * 256 + view.getUint8(little ? at : at + 2)) /
    2 ** 23,
  "signed 4": (view, at, little) => view.getInt32(at, little) / 2 ** 31,
  "float 4": (view, at, little) => view.getFloat32(at, little),
  "float 8": (view, at, little) => view.getFloat64(at, little),
  // In G.711 a byte is a sign, a three-bit exponent and a four-bit mantissa.
  "a-law 1": (view, at) => {
    const code = view.getUint8(at) ^ 0x55;
    const [exponent, step] = [(code >> 4) & 7, ((code & 15) << 4) + 8];
    return (exponent ? (step + 256) << (exponent - 1) : step) / (code & 128 ? 2 ** 15 : -(2 ** 15));
  },
  "mu-law 1": (view, at) => {
    const code = ~view.getUint8(at);
    const magnitude = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132;
    return magnitude / (code & 128 ? -(2 ** 15) : 2 ** 15);
  },
};

/** A codec whose packets can be cut at any multiple of `blockBytes`. */
export interface BlockCodec extends Codec {
  blockBytes: number;
  blockFrames: number;
}

export function pcm(layout: PcmLayout): BlockCodec | Codec {
  const { encoding, bytes, littleEndian, sampleRate, channels } = layout;
  const read = READERS[`${encoding} ${bytes}`];
  if (!read) return unknownCodec(`${8 * bytes}-bit ${encoding}`);
  const blockBytes = bytes * channels;
  const framesIn = (data: Uint8Array): number => Math.floor(data.length / blockBytes);
  function decode(data: Uint8Array): Float32Array[] {
    const view = viewOf(data);
    return Array.from({ length: channels }, (_, channel) => {
      const samples = new Float32Array(framesIn(data));
      for (let frame = 0; frame < samples.length; frame++) {
        samples[frame] = (read as ReadSample)(
          view,
          frame * blockBytes + channel * bytes,
          littleEndian,
        );
      }
      return samples;
    });
  }
  return {
    name: "PCM",
    sampleRate,
    channels,
    isUncompressed: true,
    blockBytes,
    blockFrames: 1,
    durationOf: (data) => framesIn(data) / sampleRate,
    openDecoder: async () => ({ decode }),
  };
}
