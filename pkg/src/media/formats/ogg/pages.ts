/** The pages of an Ogg file, by RFC 3533, and the bytes between them that are not sound pages. */

import { crcStep, type FileWindow, hasTag, viewOf } from "../../bytes.js";

const CAPTURE = "OggS\0";
const HEADER_BYTES = 27;
const MAX_PAGE_BYTES = HEADER_BYTES + 255 + 255 * 255;
const CHECKSUM_AT = 22;
const FLAG = { continued: 1, first: 2, last: 4 };
const crc32 = crcStep(32, 0x04c1_1db7);

export interface Page {
  serial: number;
  sequence: number;
  /** The samples up to the end of its last whole packet. Absent if it has none. */
  granule: number | undefined;
  isFirst: boolean;
  isLast: boolean;
  /** The first of `parts` goes on from the last page, and the last goes on in the next. */
  isContinued: boolean;
  isUnfinished: boolean;
  parts: Uint8Array[];
  /** Where it ends in the file. */
  end: number;
}

export interface Junk {
  bytes: number;
  /** It is a page, and not a tag or padding. */
  isPage: boolean;
}

export async function* pagesOf(window: FileWindow): AsyncGenerator<Page | Junk> {
  // Some writers leave the checksums out, or get them all wrong.
  let hasChecksums = true;
  let isBeforeAudio = true;
  for (let at = 0; at < window.size; ) {
    const bytes = await window.read(at, MAX_PAGE_BYTES);
    const isPage = hasTag(bytes, 0, CAPTURE);
    const length = isPage ? lengthOf(bytes) : 0;
    const isWhole = isPage && length <= bytes.length;
    const isSound = isWhole && hasChecksum(bytes.subarray(0, length));
    if (at === 0) hasChecksums = isSound;
    // Nothing can be decoded without the headers, and most of their bytes are comments.
    const isHeader = isWhole && isBeforeAudio && hasTag(bytes, length, CAPTURE);
    if (isWhole && (isSound || !hasChecksums || (isHeader && !parse(bytes, 0).granule))) {
      const page = parse(bytes, at + length);
      isBeforeAudio &&= !page.granule;
      yield page;
      at += length;
      continue;
    }
    const next = await window.find(at + 1, CAPTURE.length, (b, i) => hasTag(b, i, CAPTURE));
    if (isPage && !isWhole && next === window.size && bytes.length > HEADER_BYTES) {
      // The file is cut within this page. Its whole packets are still good.
      const page = parse(bytes, window.size);
      yield { ...page, granule: undefined, isLast: false };
      yield { bytes: length - page.parts.reduce((sum, part) => sum + part.length, 0), isPage };
    } else yield { bytes: next - at, isPage };
    at = next;
  }
}

function lacingOf(bytes: Uint8Array): Uint8Array {
  return bytes.subarray(HEADER_BYTES, HEADER_BYTES + (bytes[HEADER_BYTES - 1] ?? 0));
}

function lengthOf(bytes: Uint8Array): number {
  const count = bytes[HEADER_BYTES - 1] ?? 0;
  return lacingOf(bytes).reduce((sum, size) => sum + size, HEADER_BYTES + count);
}

function hasChecksum(page: Uint8Array): boolean {
  let crc = 0;
  for (let at = 0; at < page.length; at++) {
    crc = crc32(crc, at >= CHECKSUM_AT && at < CHECKSUM_AT + 4 ? 0 : (page[at] as number));
  }
  return crc === viewOf(page).getInt32(CHECKSUM_AT, true);
}

function parse(bytes: Uint8Array, end: number): Page {
  const view = viewOf(bytes);
  const parts: Uint8Array[] = [];
  const lacing = lacingOf(bytes);
  let [start, at] = [HEADER_BYTES + lacing.length, HEADER_BYTES + lacing.length];
  let isUnfinished = false;
  for (const [index, size] of lacing.entries()) {
    at += size;
    if (at > bytes.length) break;
    if (size === 255 && index < lacing.length - 1) continue;
    parts.push(bytes.subarray(start, at));
    [start, isUnfinished] = [at, size === 255];
  }
  const [flags, granule] = [view.getUint8(5), Number(view.getBigInt64(6, true))];
  return {
    serial: view.getUint32(14, true),
    sequence: view.getUint32(18, true),
    granule: granule === -1 ? undefined : granule,
    isFirst: (flags & FLAG.first) !== 0,
    isLast: (flags & FLAG.last) !== 0,
    isContinued: (flags & FLAG.continued) !== 0,
    isUnfinished,
    parts,
    end,
  };
}
