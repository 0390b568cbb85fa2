import type { FileSlice } from "./types.js";

const WINDOW_BYTES = 256 * 1024;
const SEARCH_BYTES = 16 * 1024;

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** A signature or chunk name: one character a byte. */
export function tag(bytes: Uint8Array, start = 0, length = 4): string {
  return String.fromCharCode(...bytes.subarray(start, start + length));
}

/** The inverse of {@link tag}. */
export function bytesOf(signature: string): Uint8Array {
  return Uint8Array.from(signature, (character) => character.charCodeAt(0));
}

export function hasTag(bytes: Uint8Array, at: number, signature: string): boolean {
  for (let i = 0; i < signature.length; i++) {
    if (bytes[at + i] !== signature.charCodeAt(i)) return false;
  }
  return true;
}

/** A big-endian unsigned integer of any width. */
export function uint(bytes: Uint8Array, start = 0, length = bytes.length): number {
  let value = 0;
  for (let i = 0; i < length; i++) value = value * 256 + (bytes[start + i] ?? 0);
  return value;
}

export function concat(parts: ArrayLike<number>[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** Gives the next `count` bits each time, most significant first, and zeros past the end. */
export function bitReader(bytes: Uint8Array): (count: number) => number {
  let at = 0;
  return (count) => {
    let value = 0;
    for (const end = at + count; at < end; at++) {
      value = value * 2 + (((bytes[at >> 3] ?? 0) >> (7 - (at & 7))) & 1);
    }
    return value;
  };
}

/** The step of a CRC as Ogg and FLAC have it: most significant bit first, and not inverted. */
export function crcStep(width: number, polynomial: number): (crc: number, byte: number) => number {
  const mask = -1 >>> (32 - width);
  const table = new Int32Array(256).map((_, byte) => {
    let crc = byte << (width - 8);
    for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ ((crc >>> (width - 1)) & 1 && polynomial);
    return crc & mask;
  });
  return (crc, byte) => ((crc << 8) & mask) ^ (table[(crc >>> (width - 8)) ^ byte] as number);
}

/** Serves small reads from one window of a file, so that reading forwards is cheap. */
export class FileWindow {
  readonly size: number;
  readonly #file: FileSlice;
  #start = 0;
  #bytes = new Uint8Array(0);

  constructor(file: FileSlice) {
    this.#file = file;
    this.size = file.size;
  }

  /** Fewer than `length` bytes come back at the end of the file. They keep the whole window alive. */
  async read(start: number, length: number): Promise<Uint8Array> {
    const end = Math.min(start + length, this.size);
    if (start >= end) return new Uint8Array(0);
    if (start < this.#start || end > this.#start + this.#bytes.length) {
      const slice = this.#file.slice(start, Math.max(end, start + WINDOW_BYTES));
      this.#bytes = new Uint8Array(await slice.arrayBuffer());
      this.#start = start;
    }
    return this.#bytes.subarray(start - this.#start, end - this.#start);
  }

  /**
   * The first place at or after `from` that `matches`, or else the file's size. `matches` may look
   * `span` bytes ahead.
   */
  async find(
    from: number,
    span: number,
    matches: (bytes: Uint8Array, at: number) => unknown,
  ): Promise<number> {
    for (let start = from; start < this.size; start += SEARCH_BYTES) {
      const bytes = await this.read(start, SEARCH_BYTES + span);
      const count = Math.min(SEARCH_BYTES, bytes.length);
      for (let at = 0; at < count; at++) if (matches(bytes, at)) return start + at;
    }
    return this.size;
  }
}
