/** What WAV and AIFF share: named chunks, and one of them full of fixed-size blocks. */

import { FileWindow, tag, viewOf } from "../bytes.js";
import { cutShort, damaged } from "../failures.js";
import type { Decoded } from "../types.js";

export interface Chunk {
  /** Where the content begins. */
  start: number;
  size: number;
}

/** Writers miscount by a header or a last block. */
const SLACK_BYTES = 128;
const READ_BYTES = 32_768;

export async function findChunk(
  window: FileWindow,
  id: string,
  littleEndian: boolean,
): Promise<Chunk> {
  for (let at = 12; at + 8 <= window.size; ) {
    const header = await window.read(at, 8);
    if (header[0] === 0) break;
    const size = viewOf(header).getUint32(4, littleEndian);
    if (tag(header) === id) return { start: at + 8, size };
    at += 8 + size + (size % 2);
  }
  throw damaged(`its ${window.size} bytes hold no "${id.trim()}" chunk`);
}

/** The content of the chunk of samples. Throws if it is cut short. */
export function samplesIn(file: Blob, { start, size }: Chunk): Blob {
  // Writers that cannot seek back leave a size of zero, or one at or just under 2 GiB or 4 GiB.
  const unset = size === 0 || (size >= 0x7eff_0000 && size <= 0x8000_0000) || size >= 0xffff_0000;
  if (unset) return file.slice(start);
  if (start + size > file.size + SLACK_BYTES) throw cutShort(file.size, start + size, "bytes");
  // Past 4 GiB, a 32-bit size has wrapped around.
  const wraps = Math.max(0, Math.floor((file.size - start - size) / 2 ** 32));
  return file.slice(start, start + size + wraps * 2 ** 32);
}

/** Gives `decode` a whole number of blocks at a time. */
export async function* decodeBlocks(
  samples: Blob,
  blockBytes: number,
  sampleRate: number,
  decode: (blocks: Uint8Array) => Float32Array[],
): AsyncGenerator<Decoded> {
  const window = new FileWindow(samples);
  const step = blockBytes * Math.ceil(READ_BYTES / blockBytes);
  for (let at = 0; at < samples.size; at += step) {
    yield { channels: decode(await window.read(at, step)), sampleRate };
  }
}
