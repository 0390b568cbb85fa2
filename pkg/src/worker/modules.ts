/** Chooses and loads the package's modules. */

import { missingAsset, SottoError } from "../errors.js";
import type { Assets, ModuleName } from "../protocol.js";

type Bindings = typeof import("../../wasm/cpu/cpu.js");

export interface Wasm {
  SpeechModel: Bindings["SpeechModel"];
  memory: WebAssembly.Memory;
}

const I8X16_SWIZZLE = [0x0e];
const I8X16_RELAXED_SWIZZLE = [0x80, 0x02];

/** Whether the browser knows a vector instruction of two operands. */
function validates(opcode: number[]): boolean {
  const zeros = [0x41, 0, 0xfd, 0x0f];
  const body = [0, ...zeros, ...zeros, 0xfd, ...opcode, 0x0b];
  const header = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
  const [types, functions] = [
    [1, 5, 1, 0x60, 0, 1, 0x7b],
    [3, 2, 1, 0],
  ];
  const code = [10, body.length + 2, 1, body.length, ...body];
  return WebAssembly.validate(Uint8Array.of(...header, ...types, ...functions, ...code));
}

export function cpuModule(): ModuleName {
  if (validates(I8X16_RELAXED_SWIZZLE)) return "cpu-relaxed";
  if (validates(I8X16_SWIZZLE)) return "cpu";
  const advice = "Use Chrome 96, Firefox 114, Safari 16.4 or later.";
  throw new SottoError("unsupported-browser", `This browser has no WebAssembly SIMD. ${advice}`);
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
