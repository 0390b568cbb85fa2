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
}

const PAGE_BYTES = 1 << 16;
/** A CPU module's data and stack fit in the first. */
const PAGES = { initial: 32, least: 4096, most: 65_536 };
/** Beside a model: for its tokenizer, the longest prompt, and the audio of calls that wait. */
const SPARE_BYTES = 384 << 20;

const compiled = new Map<ModuleName, Compiled>();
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

/** Fetches a module, unless this worker has it. */
export async function compile(assets: Assets, name: ModuleName): Promise<Compiled> {
  const known = compiled.get(name);
  if (known) return known;
  const { js, wasm } = assets.modules[name];
  const [{ bind }, module] = await Promise.all([
    importAsset<Pick<Compiled, "bind">>(js),
    platform.compileWasm(wasm).catch((error: unknown) => Promise.reject(missingAsset(wasm, error))),
  ]);
  compiled.set(name, { bind, module });
  return { bind, module };
}

/** A new instance. On the CPU, its memory can grow to hold a model of `modelBytes`. */
export async function instantiate<Name extends ModuleName>(
  assets: Assets,
  name: Name,
  modelBytes = 0,
): Promise<Instance<Name>> {
  const { bind, module } = await compile(assets, name);
  const pages = Math.min(Math.ceil((modelBytes + SPARE_BYTES) / PAGE_BYTES), PAGES.most);
  const memory = name.startsWith("cpu") ? sharedMemory(pages) : undefined;
  const [bindings, options] = [bind() as Bindings[Name], { module_or_path: module, memory }];
  const exports = await bindings.default(options);
  memories.add(exports.memory);
  return { bindings, module, memory: exports.memory, exports: { ...exports } };
}
