/** Apple's four-letter names for codecs with fixed-size blocks, as AIFF-C and MOV use them. */

import type { Codec } from "../types.js";
import { adpcm } from "./adpcm.js";
import { type Encoding, pcm } from "./pcm.js";

/** With no width, it is the header's. */
const TYPES: Record<string, [Encoding, number?]> = {
  none: ["signed"],
  twos: ["signed"],
  sowt: ["signed"],
  "raw ": ["unsigned", 1],
  in24: ["signed", 3],
  in32: ["signed", 4],
  fl32: ["float", 4],
  fl64: ["float", 8],
  alaw: ["a-law", 1],
  ulaw: ["mu-law", 1],
};
const IMA4_BLOCK_BYTES = 34;

interface Layout {
  bits: number;
  sampleRate: number;
  channels: number;
  littleEndian?: boolean;
}

export function quickTimeCodec(type: string, layout: Layout): Codec | undefined {
  const { bits, sampleRate, channels, littleEndian = type === "sowt" } = layout;
  if (type === "ima4")
    return adpcm("adpcm-ima4", sampleRate, channels, IMA4_BLOCK_BYTES * channels);
  const [encoding, bytes = Math.ceil(bits / 8)] = TYPES[type.toLowerCase()] ?? [];
  return encoding && pcm({ encoding, bytes, littleEndian, sampleRate, channels });
}
