/** A download of a safetensors file that is converted as it arrives, so that only the result is kept. */

import type { Readable, StreamConverter } from "../../../wasm/cpu/cpu.js";
import type { Download, PartialDownload } from "./partial.js";
import type { Version } from "./version.js";

/** Makes a converter for the file, or nothing if its `start` ends within its header. */
export type Convert = (start: Readable) => StreamConverter | undefined;

/**
 * What it keeps is the file's own header, and then the converter's output. Its `size` counts the bytes
 * of the file on the server, of which only the header can be read.
 */
export class ConvertingDownload implements Download {
  readonly name: string;
  readonly #kept: PartialDownload;
  readonly #convert: Convert;
  #converter: StreamConverter | undefined;

  /** It goes on from what an earlier visit has `kept`, if that can be trusted. */
  constructor(name: string, kept: PartialDownload, convert: Convert) {
    this.name = name;
    this.#kept = kept;
    this.#convert = convert;
    if (!this.#resumes()) this.restart(undefined);
  }

  get size(): number {
    return this.#converter?.position() ?? this.#kept.size;
  }

  get version(): Version | undefined {
    return this.#kept.version;
  }

  read(into: Uint8Array, at: number): number {
    return this.#kept.read(into, at);
  }

  restart(version: Version | undefined): void {
    this.#converter?.free();
    this.#converter = undefined;
    this.#kept.restart(version);
  }

  append(bytes: Uint8Array): void {
    if (this.#converter) this.#kept.append(this.#converter.push(bytes));
    else this.#appendHeader(bytes);
  }

  #appendHeader(bytes: Uint8Array): void {
    const earlier = this.#kept.size;
    this.#converter = this.#convert(joined(this, bytes));
    const headerEnd = (this.#converter?.dataStart() ?? Infinity) - earlier;
    this.#kept.append(bytes.subarray(0, headerEnd));
    if (!this.#converter) return;
    this.#kept.append(this.#converter.header());
    this.append(bytes.subarray(headerEnd));
  }

  mark(): void {
    this.#kept.mark();
  }

  /** The converted file. One that ended within its header is given as it is, for its reader to refuse. */
  result(): Readable {
    if (!this.#converter) return this;
    const [kept, start] = [this.#kept, this.#converter.dataStart()];
    const read = (into: Uint8Array, at: number): number => kept.read(into, start + at);
    return { name: this.name, size: kept.size - start, read, isConverted: true };
  }

  #resumes(): boolean {
    try {
      this.#converter = this.#convert(this);
    } catch {
      return false;
    }
    return this.#converter?.resume(this.result()) ?? false;
  }
}

function joined(file: Readable, more: Uint8Array): Readable {
  function read(into: Uint8Array, at: number): number {
    if (at < file.size) return file.read(into, at);
    const part = more.subarray(at - file.size, at - file.size + into.length);
    into.set(part);
    return part.length;
  }
  return { name: file.name, size: file.size + more.length, read };
}
