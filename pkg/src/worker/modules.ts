/** Loads the package's modules. */

import { missingAsset } from "../errors.js";
import * as platform from "../platform/index.js";
import type { Assets, DeviceModule, ModuleName } from "../protocol.js";

export type DeviceBindings = typeof import("../../wasm/cpu/cpu.js");

export type Bindings = Record<DeviceModule, DeviceBindings> & {
  template: typeof import("../../wasm/template/template.js");
  grammar: typeof import("../../wasm/grammar/grammar.js");
  codecs: typeof import("../../wasm/codecs/codecs.js");
};

export interface Instance<Name extends ModuleName> {
  bindings: Bindings[Name];
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  exports: Record<string, unknown>;
}

/** `bind` makes new bindings, for one more instance. */
interface Compiled {
  bind: () => Bindings[ModuleName];
  module: WebAssembly.Module;
  /** A CPU module, for a memory that is not shared. */
  unshared?: WebAssembly.Module;
}

const PAGE_BYTES = 1 << 16;
/** A CPU module's data and stack fit in the first. */
const PAGES = { initial: 32, least: 4096, most: 65_536 };

const compiled = new Map<ModuleName, Promise<Compiled>>();
const memories = new Set<WebAssembly.Memory>();

/** The memory of every module in this worker. */
export function wasmBytes(): number {
  return [...memories].reduce((sum, memory) => sum + memory.buffer.byteLength, 0);
}

export async function importAsset<Module>(url: string): Promise<Module> {
  try {
    return await import(/* @vite-ignore */ /* webpackIgnore: true */ url);
  } catch (error) {
    throw missingAsset(url, error);
  }
}

/** A shared memory reserves its maximum at once. iOS refuses a large one, or ends the tab. */
function sharedMemory(maximum: number): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: PAGES.initial, maximum, shared: true });
  } catch (error) {
    if (maximum <= PAGES.least) throw error;
    return sharedMemory(Math.floor(0.75 * maximum));
  }
}

/** Changes a CPU module's import of its memory to one that is not shared, and has no maximum. */
function unshare(bytes: Uint8Array<ArrayBuffer>): Uint8Array<ArrayBuffer> {
  // The name, the kind of import, and the flags for a shared memory with a maximum.
  const marker = [6, ...new TextEncoder().encode("memory"), 2, 3];
  const limits =
    marker.length + bytes.findIndex((_, at) => marker.every((byte, i) => bytes[at + i] === byte));
  // The maximum's three bytes become padding of the minimum's one, so no offset moves.
  bytes.set([0, 0x80 | (bytes[limits] as number), 0x80, 0x80, 0], limits - 1);
  return bytes;
}

async function fetchModule(
  assets: Assets,
  name: ModuleName,
  signal?: AbortSignal,
): Promise<Compiled> {
  const { js, wasm } = assets.modules[name];
  const compileBoth = async (): Promise<Omit<Compiled, "bind">> => {
    const { module, bytes } = await platform.compileWasm(wasm, name.startsWith("cpu"), signal);
    return { module, unshared: bytes && (await WebAssembly.compile(unshare(bytes))) };
  };
  const [{ bind }, modules] = await Promise.all([
    importAsset<Pick<Compiled, "bind">>(js),
    compileBoth().catch((error: unknown) => Promise.reject(missingAsset(wasm, error))),
  ]);
  return { bind, ...modules };
}

/** Fetches a module, unless this worker has it. */
export function compile(assets: Assets, name: ModuleName, signal?: AbortSignal): Promise<Compiled> {
  const fetching = compiled.get(name) ?? fetchModule(assets, name, signal);
  compiled.set(name, fetching);
  fetching.catch(() => compiled.delete(name));
  return fetching;
}

/**
 * A new instance. With `modelBytes`, one for the CPU has a memory that threads can share, of that
 * size at most. Any other memory reserves nothing, and grows as it is used.
 */
export async function instantiate<Name extends ModuleName>(
  assets: Assets,
  name: Name,
  modelBytes?: number,
): Promise<Instance<Name>> {
  const { bind, module: asBuilt, unshared } = await compile(assets, name);
  const module = (modelBytes ? asBuilt : unshared) ?? asBuilt;
  const memory = modelBytes
    ? sharedMemory(Math.min(Math.ceil(modelBytes / PAGE_BYTES), PAGES.most))
    : unshared && new WebAssembly.Memory({ initial: PAGES.initial });
  const [bindings, options] = [bind() as Bindings[Name], { module_or_path: module, memory }];
  const exports = await bindings.default(options);
  memories.add(exports.memory);
  return { bindings, module, memory: exports.memory, exports: { ...exports } };
}

/** Lets an instance that is no longer used be collected. */
export function release({ memory }: { memory: WebAssembly.Memory }): void {
  memories.delete(memory);
}
