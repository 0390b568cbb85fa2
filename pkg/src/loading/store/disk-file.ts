import type { Readable, Writable } from "../../../wasm/cpu/cpu.js";
import type { SyncFile } from "../../platform/types.js";

const LARGEST_HELD_BYTES = 64 << 20;

/** A file of the store, which Rust reads and writes a piece at a time. Nobody else can open it until it is closed. */
export class DiskFile implements Readable, Writable {
  /** Firefox closes every open file when the site's data is cleared, and their bytes are lost. */
  static wereRevoked = false;
  readonly name: string;
  size: number;
  /** Why a write failed. Rust passes on only its text. */
  failure: unknown;
  readonly #access: SyncFile;
  #held: Uint8Array | undefined;

  /** `name` is for errors. */
  constructor(name: string, access: SyncFile) {
    this.name = name;
    this.size = access.getSize();
    this.#access = access;
  }

  /**
   * Reads a small file whole, until it is closed. In a private window each read is a message to
   * another process, and a load makes hundreds.
   */
  hold(): this {
    if (this.size > LARGEST_HELD_BYTES) return this;
    const bytes = new Uint8Array(this.size);
    this.#held = bytes.subarray(0, this.read(bytes, 0));
    return this;
  }

  read(into: Uint8Array, at: number): number {
    const held = this.#held?.subarray(at, at + into.length);
    if (!held) return at < this.size ? watched(() => this.#access.read(into, { at })) : 0;
    into.set(held);
    return held.length;
  }

  append(bytes: Uint8Array): void {
    this.write(bytes, this.size);
  }

  write(bytes: Uint8Array, at: number): void {
    try {
      // A browser that runs out of room part of the way throws nothing.
      if (watched(() => this.#access.write(bytes, { at })) !== bytes.length) {
        throw new DOMException("The write was cut short.", "QuotaExceededError");
      }
      this.size = Math.max(this.size, at + bytes.length);
    } catch (error) {
      this.failure = error;
      throw error;
    }
  }

  truncate(size: number): void {
    watched(() => this.#access.truncate(size));
    this.size = size;
  }

  flush(): void {
    watched(() => this.#access.flush());
  }

  close(): void {
    this.#held = undefined;
    this.#access.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

function watched<Result>(use: () => Result): Result {
  try {
    return use();
  } catch (error) {
    DiskFile.wereRevoked ||= (error as DOMException).name === "InvalidStateError";
    throw error;
  }
}
