import { SottoError } from "../../errors.js";
import type { CompiledWasm, Platform } from "../types.js";

export { assets } from "./assets.js";
export { memoryFile } from "./blob-file.js";
export { fetchModelFile, fetchUrl } from "./redirects.js";
export { askToPersist, openStorage } from "./storage.js";
export { nextTask, postToParent, serve, startWorker } from "./workers.js";

export const canPostBlobs = true;

export async function compileWasm(
  url: string,
  keepsBytes: boolean,
  signal?: AbortSignal,
): Promise<CompiledWasm> {
  const response = await fetch(url, { signal });
  const copy = keepsBytes ? response.clone().arrayBuffer() : undefined;
  // Only this way does a browser keep the compiled code for the next visit.
  const compiling =
    response.headers.get("content-type") === "application/wasm"
      ? WebAssembly.compileStreaming(response)
      : response.arrayBuffer().then((bytes) => WebAssembly.compile(bytes));
  const [module, bytes] = await Promise.all([compiling, copy]);
  return { module, bytes: bytes && new Uint8Array(bytes) };
}

export const gpu = async (): Promise<GPU | string> =>
  navigator.gpu ?? "there is no WebGPU in workers here, or the page is not secure";

export const runtime = (): string => navigator.userAgent;

export const cores = (): number => navigator.hardwareConcurrency;

/** WebKitGTK has no `SharedArrayBuffer`, even on an isolated page. */
export const canShareMemory = (): boolean =>
  globalThis.crossOriginIsolated && "SharedArrayBuffer" in globalThis;

export const allowManyListeners: Platform["allowManyListeners"] = () => {};

export const reportError = (error: unknown): void => globalThis.reportError(error);

/** As `fetch` would on this page. A worker has another base. */
export const resolveUrl = (address: string): URL =>
  new URL(address, globalThis.document?.baseURI ?? globalThis.location?.href);

export const findLocal: Platform["findLocal"] = () => undefined;

export const openLocal: Platform["openLocal"] = () => {
  const advice = "Serve the file, or let the user pick it.";
  throw new SottoError("network", `A page cannot open a file: URL. ${advice}`);
};

export const writeLocal: Platform["writeLocal"] = openLocal;
