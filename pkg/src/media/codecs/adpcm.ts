/** The ADPCMs of voice recorders and of QuickTime, at four bits a sample. */

import { concat } from "../bytes.js";
import { openSymphonia } from "../decoders/wasm.js";
import type { BlockCodec } from "./pcm.js";

/** What each channel has at the start of a block. */
const PREAMBLES = {
  "adpcm-ms": { bytes: 7, frames: 2 },
  "adpcm-ima": { bytes: 4, frames: 1 },
  "adpcm-ima4": { bytes: 2, frames: 0 },
};

export function adpcm(
  kind: keyof typeof PREAMBLES,
  sampleRate: number,
  channels: number,
  blockBytes: number,
): BlockCodec {
  const preamble = PREAMBLES[kind];
  const framesOfBlock = (bytes: number): number =>
    Math.max(0, Math.floor((bytes / channels - preamble.bytes) * 2) + preamble.frames);
  const blockFrames = framesOfBlock(blockBytes);
  // A file's last block may be short.
  const framesIn = ({ length }: Uint8Array): number =>
    Math.floor(length / blockBytes) * blockFrames + framesOfBlock(length % blockBytes);
  return {
    name: "ADPCM",
    sampleRate,
    channels,
    blockBytes,
    blockFrames,
    durationOf: (data) => framesIn(data) / sampleRate,
    async openDecoder(assets) {
      const decoder = await openSymphonia(assets, kind, sampleRate, channels, null, blockFrames);
      function decode(data: Uint8Array): Float32Array[] {
        const length = framesIn(data);
        const samples = Array.from({ length: channels }, () => new Float32Array(length));
        for (let at = 0, frame = 0; frame < length; at += blockBytes, frame += blockFrames) {
          const block = data.subarray(at, at + blockBytes);
          const decoded = decoder.decode(
            concat([block, new Uint8Array(blockBytes - block.length)]),
          );
          for (const [index, channel] of decoded.entries()) {
            samples[index]?.set(channel.subarray(0, length - frame), frame);
          }
        }
        return samples;
      }
      return { decode };
    },
  };
}
