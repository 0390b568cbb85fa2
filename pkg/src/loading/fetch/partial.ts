/** Where a download collects: in the store, where it outlives the page, or else in memory. */

import type { Readable, Writable } from "../../../wasm/cpu/cpu.js";
import * as platform from "../../platform/index.js";
import { DiskFile } from "../store/disk-file.js";
import { type CacheEntry, DOWNLOADS, digest } from "../store/entry.js";
import type { Version } from "./version.js";

/** Bytes count as kept once they are flushed: after each such share of the file, or such a time. */
const MARKS = { share: 1 / 16, ms: 1000 };

/** What is noted beside the bytes. */
interface Mark {
  version: Version;
  bytes: number;
}

/** What a transfer fills. */
export interface Download extends Readable {
  readonly version: Version | undefined;
  restart(version: Version | undefined): void;
  append(bytes: Uint8Array): void;
  mark(): void;
  /** The file for a load to read, once it has all arrived. */
  result(): Readable;
}

export class PartialDownload implements Download {
  readonly name: string;
  /** Of the file that the bytes are from. */
  version: Version | undefined;
  #file: Readable & Writable;
  #disk: { data: DiskFile; mark: DiskFile } | undefined;
  #marked = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(name: string) {
    this.name = name;
    this.#file = platform.memoryFile(name);
  }

  /** With whatever an earlier visit left. */
  static async open(name: string, entry: CacheEntry | undefined): Promise<PartialDownload> {
    const partial = new PartialDownload(name);
    if (entry) await partial.#attach(entry).catch(() => partial.close());
    return partial;
  }

  async #attach(entry: CacheEntry): Promise<void> {
    const [{ storage }, path] = [entry, entry.path(`${DOWNLOADS}/${await digest(this.name)}`)];
    const open = async (at: string) => new DiskFile(this.name, await storage.open(at, true));
    const earlier: Mark | undefined = await storage
      .readText(`${path}.json`)
      .then(JSON.parse)
      .catch(() => undefined);
    const data = await open(path);
    const mark = await open(`${path}.json`).catch((error: unknown) => {
      data.close();
      throw error;
    });
    this.#disk = { data, mark };
    data.truncate(Math.min(earlier?.bytes ?? 0, data.size));
    [this.#file, this.#marked, this.version] = [data, data.size, earlier?.version];
  }

  get size(): number {
    return this.#file.size;
  }

  read(into: Uint8Array, at: number): number {
    return this.#file.read(into, at);
  }

  result(): Readable {
    return this;
  }

  /** Drops the bytes, to take those of `version`. */
  restart(version: Version | undefined): void {
    this.version = version;
    if (this.#disk) this.#empty(this.#disk);
    else this.#file = platform.memoryFile(this.name);
  }

  append(bytes: Uint8Array): void {
    try {
      this.#file.append(bytes);
    } catch {
      this.moveToMemory();
      this.#file.append(bytes);
    }
    if (!this.#disk) return;
    const isDue = this.size - this.#marked >= MARKS.share * (this.version?.size ?? Infinity);
    if (isDue) this.mark();
    else this.#timer ??= setTimeout(() => this.mark(), MARKS.ms);
  }

  /** Makes the bytes so far safe to resume from. */
  mark(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#disk || !this.version || this.#marked === this.size) return;
    const mark: Mark = { version: this.version, bytes: this.size };
    try {
      this.#disk.data.flush();
      // It only grows, so it covers the one before.
      this.#disk.mark.write(new TextEncoder().encode(JSON.stringify(mark)), 0);
      this.#marked = this.size;
    } catch {
      if (!DiskFile.wereRevoked) this.moveToMemory();
    }
  }

  /** Gives its room in the store back. */
  moveToMemory(): void {
    if (!this.#disk) return;
    this.#file = copyToMemory(this.#file);
    this.#empty(this.#disk);
    this.close();
  }

  /** The site's data has been cleared. Chromium may then never return from closing a file. */
  rescue(): void {
    if (this.#disk) this.#file = copyToMemory(this.#file);
    this.#disk = undefined;
  }

  /** Only one that is in memory can be read after this. */
  close(): void {
    clearTimeout(this.#timer);
    this.#disk?.data.close();
    this.#disk?.mark.close();
    this.#disk = undefined;
  }

  #empty({ data, mark }: { data: DiskFile; mark: DiskFile }): void {
    // The mark goes first, or it could vouch for another version's bytes.
    if (mark.size > 0) mark.truncate(0);
    if (data.size > 0) {
      mark.flush();
      data.truncate(0);
    }
    this.#marked = 0;
  }
}

function copyToMemory(file: Readable): Readable & Writable {
  const copy = platform.memoryFile(file.name);
  const piece = new Uint8Array(Math.min(file.size, 16 << 20));
  for (let at = 0; at < file.size; at += piece.length) {
    copy.append(piece.subarray(0, file.read(piece, at)));
  }
  return copy;
}
