/**
 * WebGPU from Dawn, which is the optional package `webgpu`.
 *
 * Dawn aborts the whole process if its thread is terminated inside one of its calls, or ends while
 * one of its promises is pending. So a worker that uses it is asked to end itself.
 */

import { importAsset } from "../../worker/modules.js";
import { threads } from "./builtins.js";

/** The values of the word that a worker shares with its starter. */
export const RUNNING = 0;
export const USES_DAWN = 1;
export const ENDED = 2;
/** The message that asks for the end. */
export const END = "end";

const TOGGLES = [
  "enable-dawn-features=vulkan_enable_f16_on_nvidia",
  // Some of Mesa's drivers fail on it.
  "disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension",
];
const ASYNCHRONOUS = {
  GPU: ["requestAdapter"],
  GPUAdapter: ["requestDevice"],
  GPUDevice: ["createComputePipelineAsync", "popErrorScope"],
  GPUBuffer: ["mapAsync"],
  GPUQueue: ["onSubmittedWorkDone"],
};

type Method = (this: unknown, ...args: unknown[]) => Promise<unknown>;

interface Dawn {
  create(toggles: string[]): GPU;
  globals: Record<keyof typeof ASYNCHRONOUS, { prototype: Record<string, Method> }>;
}

const pending = new Set<Promise<unknown>>();
const devices: GPUDevice[] = [];
let isEnding = false;

export async function gpu(): Promise<GPU | string> {
  if ("Bun" in globalThis || "Deno" in globalThis)
    return "WebGPU is used only in browsers and in Node";
  if (Atomics.compareExchange(threads.workerData.life, 0, RUNNING, USES_DAWN) !== RUNNING) {
    return "the worker is ending";
  }
  const dawn = await importAsset<Dawn>("webgpu").catch(() => undefined);
  if (!dawn) {
    if (!isEnding) Atomics.store(threads.workerData.life, 0, RUNNING);
    return "the package `webgpu` is not installed, or does not run here";
  }
  for (const [type, methods] of Object.entries(ASYNCHRONOUS)) {
    const { prototype } = dawn.globals[type as keyof typeof ASYNCHRONOUS];
    for (const name of methods) prototype[name] = tracked(prototype[name] as Method);
  }
  const gpu = dawn.create(TOGGLES);
  // Dawn's own set gives an array for `keys`, where wgpu needs an iterator.
  Object.defineProperty(gpu, "wgslLanguageFeatures", { value: new Set(gpu.wgslLanguageFeatures) });
  // wgpu looks for it as it would in a browser's worker.
  Object.assign(globalThis, dawn.globals, { WorkerGlobalScope: Object });
  Object.defineProperty(globalThis, "navigator", { value: { gpu }, configurable: true });
  return gpu;
}

/** Once the worker is ending, the method starts nothing, and what it has started goes no further. */
function tracked(method: Method): Method {
  const never = (): Promise<never> => new Promise(() => {});
  return function (...args) {
    if (isEnding) return never();
    const promise = method.apply(this, args);
    const settled = promise.then(
      (result) => result instanceof GPUDevice && devices.push(result),
      () => {},
    );
    pending.add(settled);
    return settled.then(() => {
      pending.delete(settled);
      return isEnding ? never() : promise;
    });
  };
}

export async function endWorker(): Promise<void> {
  isEnding = true;
  await Promise.all(pending);
  for (const device of devices) device.destroy();
  await Promise.all(devices.map((device) => device.lost));
  Atomics.store(threads.workerData.life, 0, ENDED);
  Atomics.notify(threads.workerData.life, 0);
  // In a worker, this ends only the thread.
  process.exit();
}
