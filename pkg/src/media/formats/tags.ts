/** The tags that are put before, after or between audio files of any format. */

import { type FileWindow, tag } from "../bytes.js";

/** APE's footer, and an ID3v1 tag after it. */
const FOOTER_BYTES = 32 + 128;

/** The size of the ID3v2 tags at `start`. */
export async function id3Bytes(window: FileWindow, start: number): Promise<number> {
  for (let at = start; ; ) {
    const head = await window.read(at, 10);
    if (head.length < 10 || tag(head, 0, 3) !== "ID3" || (head[3] ?? 0) > 4) return at - start;
    const footer = (head[5] ?? 0) & 0x10 ? 10 : 0;
    at += 10 + footer + head.subarray(6).reduce((size, byte) => size * 128 + (byte & 127), 0);
  }
}

/** Whether bytes that hold no audio are tags, and so no sign of damage. */
export async function areTags(window: FileWindow, start: number, end: number): Promise<boolean> {
  if (/^(TAG|ID3|APETAGEX|LYRICSBEGIN)/.test(tag(await window.read(start, 11), 0, 11))) return true;
  // An APE tag may have only a footer, which gives its size.
  const from = Math.max(start, end - FOOTER_BYTES);
  const footer = await window.read(from, end - from);
  const at = tag(footer, 0, footer.length).indexOf("APETAGEX");
  const size = footer.subarray(at + 12, at + 16).reduceRight((sum, byte) => sum * 256 + byte, 0);
  return at >= 0 && from + at + 32 - size <= start;
}
