import type { Readable, Writable } from "../../../wasm/cpu/cpu.js";

const PIECE_BYTES = 16 << 20;

export function memoryFile(name: string, data?: Blob | ArrayBuffer): Readable & Writable {
  return new BlobFile(name, data instanceof Blob ? data : new Blob(data && [data]));
}

/** A picked file, or one that could not be stored. The browser may still keep it on disk. */
class BlobFile implements Readable, Writable {
  readonly name: string;
  size: number;
  #blob: Blob;
  #pending: Uint8Array<ArrayBuffer>[] = [];

  constructor(name: string, blob: Blob) {
    this.name = name;
    this.size = blob.size;
    this.#blob = blob;
  }

  get blob(): Blob {
    if (this.#pending.length > 0) this.#blob = new Blob([this.#blob, ...this.#pending.splice(0)]);
    return this.#blob;
  }

  read(into: Uint8Array, at: number): number {
    const bytes = new FileReaderSync().readAsArrayBuffer(this.blob.slice(at, at + into.length));
    into.set(new Uint8Array(bytes));
    return bytes.byteLength;
  }

  append(bytes: Uint8Array): void {
    this.#pending.push(bytes.slice());
    this.size += bytes.length;
    if (this.size - this.#blob.size >= PIECE_BYTES) this.#blob = this.blob;
  }
}
