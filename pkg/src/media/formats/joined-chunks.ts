/** WAV or AIFF files that are joined end to end, and a file with several chunks of samples. */

import { FileWindow, tag } from "../bytes.js";
import { joined } from "../timestamps.js";
import type { Container, FileSlice, Track } from "../types.js";
import { chunkEnd } from "./chunks.js";
import { lossOf, unlessBroken } from "./unreadable.js";

const SIGNATURE_BYTES = 12;

export interface ChunkedFormat {
  /** It matches a file's first twelve bytes. */
  signature: RegExp;
  samplesId: string;
  littleEndian: boolean;
  openPart(file: FileSlice): Promise<Part>;
}

export interface Part extends Container {
  /** Where its chunk of samples begins, with the header, and where that ends. */
  start: number;
  end: number;
}

export async function openJoined(file: FileSlice, format: ChunkedFormat): Promise<Container> {
  const first = await format.openPart(file);
  const whole = { duration: 0, declaresLength: false };
  const tracks: Track[] = [];
  for (let [rest, part]: [FileSlice, Part | undefined] = [file, first]; ; ) {
    const window = new FileWindow(rest);
    const next = await (part ? nextPart(window, part.end, format) : nextFile(window, format));
    if (part) {
      tracks.push(...part.tracks);
      whole.duration += part.duration ?? 0;
      whole.declaresLength ||= part.declaresLength;
    } else tracks.push(() => lossOf(next, first.duration ? first.end / first.duration : undefined));
    if (next >= rest.size) break;
    const isSameFile = tag(await window.read(next, 4)) === format.samplesId;
    rest = concatenated(rest.slice(0, isSameFile ? part?.start : 0), rest.slice(next));
    part = await unlessBroken(format.openPart(rest));
  }
  return { ...whole, tracks: [() => joined(tracks.map((track) => track()))] };
}

async function nextPart(window: FileWindow, from: number, format: ChunkedFormat): Promise<number> {
  for (let at: number | undefined = from; at !== undefined && at < window.size; ) {
    // A chunk of an odd size may be padded.
    if ((await window.read(at, 1))[0] === 0) at++;
    const head = tag(await window.read(at, SIGNATURE_BYTES), 0, SIGNATURE_BYTES);
    if (format.signature.test(head) || head.startsWith(format.samplesId)) return at;
    at = await chunkEnd(window, at, format.littleEndian);
  }
  return window.size;
}

function nextFile(window: FileWindow, { signature }: ChunkedFormat): Promise<number> {
  return window.find(1, SIGNATURE_BYTES, (bytes, at) =>
    signature.test(tag(bytes, at, SIGNATURE_BYTES)),
  );
}

function concatenated(head: FileSlice, tail: FileSlice): FileSlice {
  if (head.size === 0 || tail.size === 0) return head.size === 0 ? tail : head;
  const [size, inTail] = [head.size + tail.size, (at: number) => Math.max(0, at - head.size)];
  return {
    size,
    slice: (start = 0, end = size) =>
      concatenated(head.slice(start, end), tail.slice(inTail(start), inTail(end))),
    arrayBuffer: async () =>
      new Blob([await head.arrayBuffer(), await tail.arrayBuffer()]).arrayBuffer(),
  };
}
