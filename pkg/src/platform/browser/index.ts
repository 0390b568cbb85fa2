import { SottoError } from "../../errors.js";
import type { Platform } from "../types.js";

export { assets } from "./assets.js";
export { memoryFile } from "./blob-file.js";
export { fetchModelFile, fetchUrl } from "./redirects.js";
export { askToPersist, openStorage } from "./storage.js";
export { nextTask, postToParent, serve, startWorker } from "./workers.js";

export const canPostBlobs = true;

export async function compileWasm(url: string): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  // Only this way does a browser keep the compiled code for the next visit.
  return response.headers.get("content-type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

export const gpu = (): GPU | undefined => navigator.gpu;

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
