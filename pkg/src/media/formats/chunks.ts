/** What WAV and AIFF share: named chunks, and one of them full of fixed-size blocks. */

import { FileWindow, tag, viewOf } from "../bytes.js";
import type { BlockCodec } from "../codecs/pcm.js";
import { damaged, undecodable } from "../failures.js";
import type { Codec, Container, Damage, FileSlice, Packet } from "../types.js";
import { areTags } from "./tags.js";

export interface Chunk {
  /** Where the content begins. */
  start: number;
  size: number;
}

/** The bytes of a file's audio. */
export interface Samples {
  start: number;
  end: number;
  /** The bytes that it is short of what its header declares. */
  missing: number;
}

/** Writers miscount by a header or a last block. */
const SLACK_BYTES = 128;
/** These are taken for chunks even where the file ends within them. */
const KNOWN = /^(RIFF|RF64|FORM|LIST|id3 |ID3 |data|SSND|bext|iXML|_PMX|JUNK|cue |smpl)$/;
const PACKET_BYTES = 16_384;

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

/** Writers that cannot seek back leave a size at or just under 2 GiB or 4 GiB. */
export function isPlaceholder(size: number): boolean {
  return (size >= 0x7eff_0000 && size <= 0x8000_0000) || (size >= 0xffff_0000 && size < 2 ** 32);
}

/**
 * Where the chunk of samples really ends. A recorder that was stopped before it updated its header
 * leaves samples after the declared end, where a finished file has more chunks or nothing.
 */
export async function samplesIn(
  window: FileWindow,
  { start, size }: Chunk,
  littleEndian: boolean,
): Promise<Samples> {
  const toEnd = { start, end: window.size, missing: 0 };
  if (isPlaceholder(size)) return toEnd;
  const missing = start + size - window.size;
  if (missing >= 0) return { ...toEnd, missing: missing > SLACK_BYTES ? missing : 0 };
  // Past 4 GiB, a 32-bit size has wrapped around.
  const end = start + size + Math.floor(-missing / 2 ** 32) * 2 ** 32;
  // An odd size should be followed by a byte of padding, which some writers leave out.
  for (const at of new Set([end, end + (size % 2)])) {
    const isChunk = (await chunkEnd(window, at, littleEndian)) !== undefined;
    if (isChunk || at === window.size || (await areTags(window, at, window.size))) {
      return { start, end, missing: 0 };
    }
  }
  return toEnd;
}

/** Where the chunk at `at` ends, if there is one. Another file that was joined on counts as one. */
export async function chunkEnd(
  window: FileWindow,
  at: number,
  littleEndian: boolean,
): Promise<number | undefined> {
  const header = await window.read(at, 8);
  if (header.length < 8 || !/^\w[\w ]{3}$/.test(tag(header))) return undefined;
  const end = at + 8 + viewOf(header).getUint32(4, littleEndian);
  return end <= window.size || KNOWN.test(tag(header)) ? end : undefined;
}

export function blockContainer(
  file: FileSlice,
  samples: Samples,
  codec: BlockCodec | Codec,
): Container {
  if (!("blockBytes" in codec)) throw undecodable(`${codec.name} audio`);
  const { start, end, missing } = samples;
  const secondsIn = (bytes: number): number =>
    ((bytes / codec.blockBytes) * codec.blockFrames) / codec.sampleRate;
  async function* read(): AsyncGenerator<Packet | Damage> {
    yield* packetsOf(new FileWindow(file), start, end, codec as BlockCodec, 0);
    if (missing > 0) yield { lost: secondsIn(missing) };
  }
  return { tracks: [read], duration: secondsIn(end - start + missing), declaresLength: true };
}

/** Cuts the blocks from `start` to `end` into packets. */
export async function* packetsOf(
  window: FileWindow,
  start: number,
  end: number,
  codec: BlockCodec,
  startTime: number,
): AsyncGenerator<Packet> {
  const { blockBytes, blockFrames, sampleRate } = codec;
  // A bad block of ADPCM fails its whole packet.
  const step = blockFrames > 1 ? blockBytes : blockBytes * Math.ceil(PACKET_BYTES / blockBytes);
  for (let at = start; at < Math.min(end, window.size); at += step) {
    const data = await window.read(at, Math.min(step, end - at));
    const time = startTime + (((at - start) / blockBytes) * blockFrames) / sampleRate;
    yield { codec, data, time, duration: codec.durationOf?.(data) ?? 0 };
  }
}
