/** The boxes that MP4 and MOV are made of, by ISO/IEC 14496-12. */

import { tag, uint } from "../../bytes.js";

export const MAX_HEADER_BYTES = 16;

export interface Box {
  type: string;
  /** Where its content begins and ends. A box with no size has no end. */
  start: number;
  end: number;
}

export function boxAt(bytes: Uint8Array, at: number): Box | undefined {
  const size = uint(bytes, at, 4);
  const start = at + (size === 1 ? 16 : 8);
  const end = size === 0 ? Infinity : at + (size === 1 ? uint(bytes, at + 8, 8) : size);
  return start <= bytes.length && end >= start
    ? { type: tag(bytes, at + 4), start, end }
    : undefined;
}

/** The contents of the boxes of this type in a box's content. */
export function childrenOf(parent: Uint8Array | undefined, type: string): Uint8Array[] {
  const found: Uint8Array[] = [];
  for (let box = parent && boxAt(parent, 0); parent && box; box = boxAt(parent, box.end)) {
    if (box.type === type) found.push(parent.subarray(box.start, box.end));
  }
  return found;
}

export function childOf(parent: Uint8Array | undefined, ...path: string[]): Uint8Array | undefined {
  return path.reduce((box, type) => childrenOf(box, type)[0], parent);
}

/** Reads the fields of a box that begins with a version and flags, in order. */
export class Fields {
  readonly flags: number;
  readonly #bytes: Uint8Array;
  #at = 4;

  constructor(box: Uint8Array | undefined) {
    this.#bytes = box ?? new Uint8Array();
    this.flags = uint(this.#bytes, 1, 3);
  }

  get bytesLeft(): number {
    return Math.max(0, this.#bytes.length - this.#at);
  }

  /** Zero, past the end. */
  next(bytes = 4): number {
    this.#at += bytes;
    return uint(this.#bytes, this.#at - bytes, bytes);
  }

  /** A time, which has eight bytes in version 1. */
  time(): number {
    return this.next(this.#bytes[0] === 1 ? 8 : 4);
  }

  /** A time, unless it is all ones, which stands for none. */
  optionalTime(): number | undefined {
    const isNone = uint(this.#bytes, this.#at, 4) === 0xffff_ffff;
    const time = this.time();
    return isNone ? undefined : time;
  }

  /** The field, if the flags have this bit. */
  optional(flag: number, bytes = 4): number | undefined {
    return this.flags & flag ? this.next(bytes) : undefined;
  }
}
