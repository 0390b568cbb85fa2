/** The elements that Matroska is made of, by RFC 8794 and RFC 9559. */

import { uint } from "../../bytes.js";

export const ID = {
  ebml: 0x1a45dfa3,
  segment: 0x18538067,
  info: 0x1549a966,
  timestampScale: 0x2ad7b1,
  duration: 0x4489,
  tracks: 0x1654ae6b,
  trackEntry: 0xae,
  trackNumber: 0xd7,
  trackType: 0x83,
  flagDefault: 0x88,
  defaultDuration: 0x23e383,
  codecId: 0x86,
  codecPrivate: 0x63a2,
  codecDelay: 0x56aa,
  audio: 0xe1,
  samplingFrequency: 0xb5,
  channels: 0x9f,
  bitDepth: 0x6264,
  contentEncodings: 0x6d80,
  contentEncoding: 0x6240,
  contentCompression: 0x5034,
  contentCompSettings: 0x4255,
  cluster: 0x1f43b675,
  timestamp: 0xe7,
  simpleBlock: 0xa3,
  blockGroup: 0xa0,
  block: 0xa1,
  crc32: 0xbf,
  void: 0xec,
} as const;

/** A segment's other children: SeekHead, Cues, Tags, Chapters and Attachments. */
export const METADATA = [0x114d9b74, 0x1c53bb6b, 0x1254c367, 0x1043a770, 0x1941a469];
export const MAX_HEADER_BYTES = 12;

export interface Element {
  id: number;
  /** Where its content begins. */
  start: number;
  /** Absent in a live recording, whose writer cannot seek back. */
  size: number | undefined;
}

/** A number whose leading zeros give its width. Its `value` is absent if all the bits are ones. */
export function vint(bytes: Uint8Array, at: number): { value?: number; width: number } | undefined {
  const first = bytes[at];
  const width = Math.clz32(first ?? 0) - 23;
  if (!first || at + width > bytes.length) return undefined;
  const [top, mask] = [first & (0xff >> width), 0xff >> width];
  if (top === mask && bytes.subarray(at + 1, at + width).every((byte) => byte === 0xff)) {
    return { width };
  }
  return { value: top * 256 ** (width - 1) + uint(bytes, at + 1, width - 1), width };
}

export function elementAt(bytes: Uint8Array, at: number): Element | undefined {
  const id = vint(bytes, at);
  const size = id && id.width <= 4 ? vint(bytes, at + id.width) : undefined;
  if (!id || !size) return undefined;
  return { id: uint(bytes, at, id.width), start: at + id.width + size.width, size: size.value };
}

/** The contents of the children of a master element that have this id. */
export function childrenOf(master: Uint8Array | undefined, id: number): Uint8Array[] {
  const found: Uint8Array[] = [];
  for (let child = master && elementAt(master, 0); master && child?.size !== undefined; ) {
    const end = child.start + child.size;
    if (child.id === id) found.push(master.subarray(child.start, end));
    child = elementAt(master, end);
  }
  return found;
}

export function childOf(master: Uint8Array | undefined, ...path: number[]): Uint8Array | undefined {
  return path.reduce((parent, id) => childrenOf(parent, id)[0], master);
}
