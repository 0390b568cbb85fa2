/** FLAC, by RFC 9639. */

import { bitReader, bytesOf, concat, crcStep, uint } from "../bytes.js";
import { openSymphonia } from "../decoders/wasm.js";
import { checkLayout, damaged } from "../failures.js";
import type { Codec } from "../types.js";

export const STREAMINFO_BYTES = 34;
export const MAX_HEADER_BYTES = 16;
/** The signature, and the header of a STREAMINFO block that is the last. */
const PREAMBLE = bytesOf("fLaC\x80\0\0\x22");
const crc8 = crcStep(8, 0x07);

export interface FlacCodec extends Codec {
  /** Zero if the encoder did not know. */
  totalFrames: number;
  /** The longest that a FLAC frame can be. */
  maxBytes: number;
  /** Where the FLAC frame that begins at `at` starts in the stream, and its length, in samples. */
  headerAt(bytes: Uint8Array, at: number): { first: number; count: number } | undefined;
}

/** From the content of a STREAMINFO block, and whatever follows it. */
export function flac(metadata: Uint8Array): FlacCodec {
  if (metadata.length < STREAMINFO_BYTES) throw damaged("its FLAC header is cut short");
  const info = metadata.slice(0, STREAMINFO_BYTES);
  const blockSize = uint(info, 2, 2);
  const read = bitReader(info.subarray(10));
  const [sampleRate, channels, bits, totalFrames] = [read(20), read(3) + 1, read(5) + 1, read(36)];
  checkLayout(sampleRate, channels);

  const headerAt: FlacCodec["headerAt"] = (bytes, at) => {
    if (bytes[at] !== 0xff || ((bytes[at + 1] ?? 0) & 0xfe) !== 0xf8) return undefined;
    const [sizeCode, rateCode] = [(bytes[at + 2] ?? 0) >> 4, (bytes[at + 2] ?? 0) & 15];
    const assignment = (bytes[at + 3] ?? 0) >> 4;
    if (sizeCode === 0 || (assignment < 8 ? assignment + 1 : 2) !== channels) return undefined;
    // The number is coded as UTF-8 codes a character.
    const ones = Math.clz32(~((bytes[at + 4] ?? 0) << 24));
    let number = (bytes[at + 4] ?? 0) & (0x7f >> ones);
    let end = at + 5;
    for (let i = 1; i < ones; i++) number = number * 64 + ((bytes[end++] ?? 0) & 63);
    const sizeBytes = sizeCode === 6 || sizeCode === 7 ? sizeCode - 5 : 0;
    const usual = sizeCode === 1 ? 192 : sizeCode < 6 ? 144 << sizeCode : 1 << sizeCode;
    const count = sizeBytes ? uint(bytes, end, sizeBytes) + 1 : usual;
    end += sizeBytes + (rateCode < 12 ? 0 : rateCode === 12 ? 1 : 2);
    if (bytes.subarray(at, end).reduce(crc8, 0) !== bytes[end]) return undefined;
    const countsSamples = (bytes[at + 1] as number) & 1;
    return { first: countsSamples ? number : number * (blockSize || count), count };
  };

  return {
    name: "FLAC",
    sampleRate,
    channels,
    totalFrames,
    maxBytes: Math.ceil(((blockSize || 65_535) * channels * (bits + 2)) / 8) + 1024,
    headerAt,
    durationOf: (data) => (headerAt(data, 0)?.count ?? blockSize) / sampleRate,
    webCodecs: { codec: "flac", description: concat([PREAMBLE, info]) },
    openDecoder: (assets) => openSymphonia(assets, "flac", sampleRate, channels, info),
  };
}
