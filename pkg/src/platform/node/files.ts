/** Files outside the store: on disk, in memory, and the package's own. */

import type { Readable, Writable } from "../../../wasm/cpu/cpu.js";
import { SottoError } from "../../errors.js";
import type { FileSlice } from "../../media/types.js";
import { fileURLToPath, fs, path, pathToFileURL } from "./builtins.js";

export function packageFile(name: string): string {
  return pathToFileURL(path.join(path.dirname(fileURLToPath(import.meta.url)), name)).href;
}

/** Each read opens the file anew, so nothing has to close it. As a Blob does, it fails once the file changes. */
export function openLocal(url: URL): (Readable & FileSlice) | undefined {
  const file = fileURLToPath(url);
  const stats = fs.existsSync(file) ? fs.statSync(file) : undefined;
  if (!stats?.isFile()) return undefined;
  function read(into: Uint8Array, at: number): number {
    const fd = fs.openSync(file, "r");
    try {
      if (fs.fstatSync(fd).mtimeMs !== stats?.mtimeMs) throw new Error(`${file} has changed`);
      return fs.readSync(fd, into, 0, into.length, at);
    } finally {
      fs.closeSync(fd);
    }
  }
  const slice = (start: number, size: number): FileSlice => ({
    size,
    slice: (from = 0, to = size) => slice(start + from, Math.max(0, Math.min(to, size) - from)),
    async arrayBuffer() {
      const bytes = new Uint8Array(size);
      read(bytes, start);
      return bytes.buffer;
    },
  });
  return { ...slice(0, stats.size), name: path.basename(file), read };
}

export function writeLocal(url: URL, write: (file: Writable) => void): void {
  const fd = fs.openSync(url, "w");
  // Rust passes on only the text of a failure.
  let failure: unknown;
  function append(bytes: Uint8Array): void {
    try {
      fs.writeFileSync(fd, bytes);
    } catch (error) {
      failure = new SottoError("storage-unavailable", `The file cannot be written: ${error}.`);
      throw failure;
    }
  }
  try {
    write({ append });
    fs.fsyncSync(fd);
  } catch (error) {
    throw failure ?? error;
  } finally {
    fs.closeSync(fd);
  }
}

export function memoryFile(name: string, data?: Blob | ArrayBuffer): Readable & Writable {
  let bytes = new Uint8Array((data as ArrayBuffer | undefined) ?? new ArrayBuffer(0));
  let size = bytes.length;
  return {
    name,
    get size() {
      return size;
    },
    read(into, at) {
      const part = bytes.subarray(at, Math.min(size, at + into.length));
      into.set(part);
      return part.length;
    },
    append(more) {
      if (size + more.length > bytes.length) {
        const larger = new Uint8Array(Math.ceil(1.25 * (size + more.length)));
        larger.set(bytes.subarray(0, size));
        bytes = larger;
      }
      bytes.set(more, size);
      size += more.length;
    },
  };
}
