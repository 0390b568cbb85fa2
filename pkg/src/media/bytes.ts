const WINDOW_BYTES = 256 * 1024;

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** A signature or chunk name: one character a byte. */
export function tag(bytes: Uint8Array, start = 0, length = 4): string {
  return String.fromCharCode(...bytes.subarray(start, start + length));
}

/** Serves small reads from one window of a file, so that reading forwards is cheap. */
export class FileWindow {
  readonly size: number;
  readonly #file: Blob;
  #start = 0;
  #bytes = new Uint8Array(0);

  constructor(file: Blob) {
    this.#file = file;
    this.size = file.size;
  }

  /** Fewer than `length` bytes come back at the end of the file. */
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

  /** The first place at or after `from` that holds `needle`. */
  async find(needle: Uint8Array, from: number): Promise<number | undefined> {
    for (let at = from; at + needle.length <= this.size; ) {
      const bytes = await this.read(at, 2 * needle.length);
      for (let offset = 0; offset < needle.length; offset++, at++) {
        if (startsWith(bytes, offset, needle)) return at;
      }
    }
    return undefined;
  }
}

function startsWith(bytes: Uint8Array, offset: number, needle: Uint8Array): boolean {
  for (let i = 0; i < needle.length; i++) if (bytes[offset + i] !== needle[i]) return false;
  return true;
}
