// Dawn in this process, with some of its optional features, and the probe on it.

import { readFileSync } from "node:fs";
import { create, globals } from "webgpu";

export const FEATURES = ["shader-f16", "subgroups", "packed-dot"];

const gpu = create([
  "enable-dawn-features=vulkan_enable_f16_on_nvidia",
  "disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension",
]);
const language = new Set(gpu.wgslLanguageFeatures);
Object.defineProperty(gpu, "wgslLanguageFeatures", { value: language });
Object.assign(globalThis, globals, { WorkerGlobalScope: Object });
Object.defineProperty(globalThis, "navigator", { value: { gpu } });

/** @returns {Promise<{ name: string, isSoftware: boolean, subgroupSize: number, features: string[] } | undefined>} */
export async function describeAdapter() {
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) return undefined;
  const { vendor, device, description, isFallbackAdapter, subgroupMinSize } = adapter.info;
  const name = `${vendor} ${device} ${description}`;
  return {
    name,
    isSoftware: isFallbackAdapter || /swiftshader|llvmpipe|basic render/i.test(name),
    subgroupSize: subgroupMinSize,
    features: FEATURES.filter((it) => it === "packed-dot" || adapter.features.has(it)),
  };
}

/**
 * Gives later devices these features and no others, and the shaders that hardware gets. Call it once.
 * @param {string[]} features
 */
export function useFeatures(features) {
  if (!features.includes("packed-dot")) language.clear();
  const requiredFeatures = features.filter((name) => name !== "packed-dot");
  const requestAdapter = gpu.requestAdapter.bind(gpu);
  gpu.requestAdapter = async (options) => {
    const adapter = await requestAdapter(options);
    const info = Object.defineProperty(adapter.info, "isFallbackAdapter", { value: false });
    return Object.defineProperty(adapter, "info", { value: info });
  };
  const request = GPUAdapter.prototype.requestDevice;
  GPUAdapter.prototype.requestDevice = function (descriptor) {
    return request.call(this, { ...descriptor, requiredFeatures });
  };
}

/**
 * A panic in it, which is how a check fails, ends the process.
 * @param {string} name `probe` or `bench`.
 */
export async function loadModule(name) {
  globalThis.panicked = (message) => {
    console.error(message);
    process.kill(process.pid, "SIGKILL");
  };
  const base = new URL(`../../pkg/wasm/${name}/${name}`, import.meta.url);
  const module = await import(`${base}.js`);
  await module.default({ module_or_path: readFileSync(new URL(`${base}_bg.wasm`)) });
  return module;
}
