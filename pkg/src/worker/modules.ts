/** Chooses and loads the package's modules. */

import { missingAsset } from "../errors.js";
import type { Assets, ModuleName } from "../protocol.js";

type Bindings = typeof import("../../wasm/cpu/cpu.js");

export interface Wasm {
  SpeechModel: Bindings["SpeechModel"];
  memory: WebAssembly.Memory;
}

/** Why WebGPU should not be used, if there is a reason. */
export async function webgpuObstacle(acceptSoftware: boolean): Promise<string | undefined> {
  if (!navigator.gpu) return "this browser has no WebGPU in workers, or the page is not secure";
  const adapter = await navigator.gpu
    .requestAdapter({ powerPreference: "high-performance" })
    .catch(() => null);
  if (!adapter)
    return "the browser offers no WebGPU adapter. Check that hardware acceleration is on";
  const { isFallbackAdapter, architecture, description } = adapter.info ?? {};
  const emulated = /swiftshader|llvmpipe|basic render/i.test(`${architecture} ${description}`);
  if (acceptSoftware || !(isFallbackAdapter || emulated)) return undefined;
  return "the only WebGPU adapter is a software one, which is slower than the CPU path";
}

export async function importAsset<Module>(url: string): Promise<Module> {
  try {
    return await import(/* @vite-ignore */ /* webpackIgnore: true */ url);
  } catch (error) {
    throw missingAsset(url, error);
  }
}

export async function instantiate(assets: Assets, name: ModuleName): Promise<Wasm> {
  const { js, wasm } = assets.modules[name];
  const compile = async (): Promise<WebAssembly.Module> =>
    WebAssembly.compile(await (await fetch(wasm)).arrayBuffer());
  const [bindings, module] = await Promise.all([
    importAsset<Bindings>(js),
    compile().catch((error: unknown) => Promise.reject(missingAsset(wasm, error))),
  ]);
  const { memory } = await bindings.default({ module_or_path: module });
  return { SpeechModel: bindings.SpeechModel, memory };
}
