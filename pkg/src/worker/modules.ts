/** Chooses and loads the package's modules. */

import { missingAsset } from "../errors.js";
import type { Assets, DeviceModule, ModuleName } from "../protocol.js";

export type Bindings = Record<DeviceModule, typeof import("../../wasm/cpu/cpu.js")> & {
  template: typeof import("../../wasm/template/template.js");
  grammar: typeof import("../../wasm/grammar/grammar.js");
};

export interface Instance<Name extends ModuleName> {
  bindings: Bindings[Name];
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  exports: Record<string, unknown>;
}

/** In pages of 64 KiB. A CPU module's data and stack fit in the first. */
const PAGES = { initial: 32, least: 4096, most: 65_536 };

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

/** A shared memory reserves its maximum at once, and iOS refuses a large one. */
function sharedMemory(maximum: number): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: PAGES.initial, maximum, shared: true });
  } catch (error) {
    if (maximum <= PAGES.least) throw error;
    return sharedMemory(maximum / 2);
  }
}

export async function instantiate<Name extends ModuleName>(
  assets: Assets,
  name: Name,
): Promise<Instance<Name>> {
  const { js, wasm } = assets.modules[name];
  const compile = async (): Promise<WebAssembly.Module> =>
    WebAssembly.compile(await (await fetch(wasm)).arrayBuffer());
  const [bindings, module] = await Promise.all([
    importAsset<Bindings[Name]>(js),
    compile().catch((error: unknown) => Promise.reject(missingAsset(wasm, error))),
  ]);
  const memory = name.startsWith("cpu") ? sharedMemory(PAGES.most) : undefined;
  const options = { module_or_path: module, memory };
  const exports = await bindings.default(options);
  memories.add(exports.memory);
  return { bindings, module, memory: exports.memory, exports: { ...exports } };
}
