/** All that differs between a browser and Node. Bun and Deno use Node's. */

import type { Readable, Writable } from "../../wasm/cpu/cpu.js";
import type { FileSlice } from "../media/types.js";
import type { Assets } from "../protocol.js";

export interface Platform {
  assets(): Assets;
  compileWasm(url: string, keepsBytes: boolean, signal?: AbortSignal): Promise<CompiledWasm>;
  /** In a worker: WebGPU, or why there is none. */
  gpu(): Promise<GPU | string>;
  /** The browser or runtime, with its version. */
  runtime(): string;
  cores(): number;
  canShareMemory(): boolean;
  /** Node warns of a leak at a signal's eleventh listener. Each call under way may have one. */
  allowManyListeners(signal: AbortSignal | undefined): void;
  /** Reports a callback's failure, and ends nothing. */
  reportError(error: unknown): void;

  startWorker(url: string, name: string, handlers: WorkerHandlers): WorkerHandle;
  /** In a worker: takes the starter's messages, and the errors that nothing else catches. */
  serve(handlers: WorkerHandlers): void;
  postToParent(message: unknown, transfer?: Transferable[]): void;
  /** Resolves after the messages that are waiting. */
  nextTask(): Promise<void>;
  /** Whether any Blob can be posted to a worker. Otherwise its bytes are. */
  canPostBlobs: boolean;

  /** It throws if the address is not valid. */
  resolveUrl(address: string): URL;
  /** The `file:` URL of `path`, if there is such a file or folder. */
  findLocal(path: string): string | undefined;
  openLocal(url: URL): (Readable & FileSlice) | undefined;
  /** Makes a new file of what `write` writes. */
  writeLocal(url: URL, write: (file: Writable) => void): void;
  /** A file outside the store, which starts with `data`. */
  memoryFile(name: string, data?: Blob | ArrayBuffer): Readable & Writable;

  /** The headers in `secrets`, whose names are in lower case, reach only the origin of `url`. */
  fetchModelFile(url: URL, secrets: Record<string, string>, asking: Asking): Promise<Response>;
  /** It fails with a coded error. */
  fetchUrl(url: URL, init: RequestInit): Promise<Response>;

  /** It fails where there is no storage or it is forbidden, and `forWriting` where a worker cannot write. */
  openStorage(forWriting: boolean): Promise<Storage>;
  /** Asks that the store is not evicted. */
  askToPersist(): void;
}

export interface CompiledWasm {
  module: WebAssembly.Module;
  bytes?: Uint8Array<ArrayBuffer>;
}

export interface WorkerHandlers {
  // biome-ignore lint/suspicious/noExplicitAny: each end knows its own messages
  message(data: any): void;
  error(error: unknown): void;
}

export interface WorkerHandle {
  post(message: unknown, transfer?: Transferable[]): void;
  /** Whether it keeps the process from exiting. At first it does not. */
  keepAlive(isKept: boolean): void;
  terminate(): void;
}

export interface Asking {
  method?: string;
  /** Ours, which any origin may see. */
  headers?: Record<string, string>;
  signal: AbortSignal;
}

export type SyncFile = Pick<
  FileSystemSyncAccessHandle,
  "read" | "write" | "getSize" | "truncate" | "flush" | "close"
>;

/** The store's files. A path's parts are joined by slashes. Failures are `DOMException`s, as OPFS's are. */
export interface Storage {
  /** A folder that is not there is empty. */
  list(path: string): Promise<string[]>;
  stat(path: string): Promise<{ size: number; lastModified: number }>;
  readText(path: string): Promise<string>;
  /** With `create`, the file and its folders are made, and it can be written. Only a worker can open one. */
  open(path: string, create: boolean): Promise<SyncFile>;
  /** With all that it holds, if it is there. */
  remove(path: string): Promise<void>;
  /** Among all tabs or processes. It gives what releases the lock, or with `ifAvailable` maybe nothing. */
  lock(name: string, ifAvailable?: boolean): Promise<(() => void) | undefined>;
}
