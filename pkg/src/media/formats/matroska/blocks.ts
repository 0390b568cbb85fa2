/** Walks a segment's clusters, and finds its way again after damage. */

import { type FileWindow, uint, viewOf } from "../../bytes.js";
import { type Element, elementAt, ID, MAX_HEADER_BYTES, METADATA, vint } from "./ebml.js";

/** What else a cluster or a block group may hold. */
const MINOR = [ID.crc32, ID.void, 0xa7, 0xab, 0x9b, 0xfa, 0xfb, 0xa4, 0x75a1, 0x75a2, 0x5854];
const SKIPPED = new Set<number>([...MINOR, ...METADATA, ID.info, ID.tracks]);
const ENTERED = new Set<number>([ID.cluster, ID.blockGroup]);
const BLOCKS = new Set<number>([ID.simpleBlock, ID.block]);
/** The track's number, the timestamp and the flags. */
const BLOCK_HEADER_BYTES = 5;
const MAX_AUDIO_BLOCK_BYTES = 4 << 20;
/** After damage, a block is believed if this many elements follow it within so many bytes. */
const CONFIRM = { elements: 2, bytes: 65_536 };
const LACINGS = [undefined, "xiph", "fixed", "ebml"] as const;

export type Found =
  /** `ticks` counts from the cluster's timestamp. Only the wanted track's blocks have frames. */
  | { type: "block"; ticks: number; frames: Uint8Array[] | undefined; end: number }
  | { type: "cluster"; ticks: number }
  /** With `hidesCluster`, the blocks after it may be of another cluster. */
  | { type: "junk"; bytes: number; hidesCluster: boolean }
  /** The index or the tags, which follow the last cluster. */
  | { type: "metadata" }
  /** Another file begins, or this one ends. */
  | { type: "end"; at: number };

export async function* walk(
  window: FileWindow,
  start: number,
  numbers: number[],
  wanted: number,
): AsyncGenerator<Found> {
  const isKnown = (bytes: Uint8Array, element: Element | undefined): element is Element => {
    if (!element) return false;
    const { id, size } = element;
    if (id === ID.cluster || id === ID.ebml) return true;
    if (size === undefined) return false;
    if (id === ID.timestamp) return size <= 8;
    if (!BLOCKS.has(id)) return ENTERED.has(id) || SKIPPED.has(id);
    return size >= 4 && numbers.includes(vint(bytes, element.start)?.value ?? 0);
  };

  function isLandmark(bytes: Uint8Array, at: number): boolean {
    const first = bytes[at];
    if (first !== 0x1a && first !== 0x1f && first !== ID.simpleBlock && first !== ID.blockGroup) {
      return false;
    }
    let element = elementAt(bytes, at);
    if (element?.id === ID.ebml) return bytes[element.start] === 0x42;
    if (element?.id === ID.cluster) return isKnown(bytes, elementAt(bytes, element.start));
    if (element?.id === ID.blockGroup) element = elementAt(bytes, element.start);
    if (!element || !BLOCKS.has(element.id)) return false;
    for (let count = 0; isKnown(bytes, element); count++) {
      const end: number = element.start + (ENTERED.has(element.id) ? 0 : (element.size ?? 0));
      if (count === CONFIRM.elements || end === bytes.length) return true;
      element = elementAt(bytes, end);
    }
    return false;
  }

  /** A block is given out once the next element shows that its size was right. */
  let pending: Found | undefined;
  let [at, lastStart, clusterEnd] = [start, start - 1, Infinity];
  while (at < window.size) {
    const bytes = await window.read(at, MAX_HEADER_BYTES + BLOCK_HEADER_BYTES);
    const element = elementAt(bytes, 0);
    const isSound = isKnown(bytes, element);
    const isCutHere = at + bytes.length === window.size;
    if (pending && (isSound || isCutHere || at === clusterEnd)) yield pending;
    const [content, size] = [at + (element?.start ?? 0), element?.size ?? 0];
    if (!isSound || (!ENTERED.has(element.id) && content + size > window.size)) {
      if (isSound && METADATA.includes(element.id)) yield { type: "metadata" };
      // The last element's size may have been wrong, and have swallowed what follows it.
      const from = isSound ? at : lastStart;
      const next = await window.find(from + 1, CONFIRM.bytes, isLandmark);
      yield {
        type: "junk",
        bytes: Math.abs(next - (pending ? from : at)),
        hidesCluster: next > clusterEnd,
      };
      [at, lastStart, pending] = [next, next, undefined];
      if (next > clusterEnd) clusterEnd = Infinity;
      continue;
    }
    const { id } = element;
    if (id === ID.ebml) break;
    [pending, lastStart] = [undefined, at];
    at = ENTERED.has(id) ? content : content + size;
    if (id === ID.cluster) clusterEnd = element.size === undefined ? Infinity : content + size;
    else if (id === ID.timestamp)
      yield { type: "cluster", ticks: uint(bytes, element.start, size) };
    else if (METADATA.includes(id)) yield { type: "metadata" };
    else if (BLOCKS.has(id)) {
      const track = vint(bytes, element.start) as { value: number; width: number };
      const header = element.start + track.width;
      const ticks = header + 2 <= bytes.length ? viewOf(bytes).getInt16(header) : 0;
      let frames: Uint8Array[] | undefined;
      if (track.value === wanted && size <= MAX_AUDIO_BLOCK_BYTES) {
        // A copy does not keep the video around it in memory.
        const data = (await window.read(content, size)).slice(track.width + 3);
        frames = unlace(data, LACINGS[((bytes[header + 2] ?? 0) >> 1) & 3]);
      }
      pending = { type: "block", ticks, frames, end: at };
    }
  }
  if (pending) yield pending;
  yield { type: "end", at };
}

/** Splits a block's data into its frames. */
export function unlace(data: Uint8Array, lacing: (typeof LACINGS)[number]): Uint8Array[] {
  if (!lacing) return [data];
  const count = (data[0] ?? 0) + 1;
  const sizes: number[] = [];
  let at = 1;
  while (sizes.length < count - 1) {
    if (lacing === "fixed") sizes.push(Math.floor((data.length - 1) / count));
    else if (lacing === "xiph") {
      let size = 0;
      while (data[at] === 255) size += data[at++] as number;
      sizes.push(size + (data[at++] ?? 0));
    } else {
      // After the first, each is a signed difference from the one before.
      const { value = 0, width } = vint(data, at) ?? { width: 1 };
      const last = sizes.at(-1);
      sizes.push(last === undefined ? value : last + value - (2 ** (7 * width - 1) - 1));
      at += width;
    }
  }
  return [...sizes, data.length].map((size) => {
    const frame = data.subarray(at, at + Math.max(0, size));
    at += frame.length;
    return frame;
  });
}
