/** Loads a model on the best device, and holds what its calls share. */

import type { Host } from "../../wasm/cpu/cpu.js";
import { SottoError } from "../errors.js";
import type { LoadProgress, ModelInfo, Stats } from "../model.js";
import type { DeviceModule, LoadRequest } from "../protocol.js";
import { toFailure } from "./failures.js";
import { type Bindings, instantiate, wasmBytes, webgpuObstacle } from "./modules.js";
import { Scheduler } from "./scheduler.js";
import { cpuModule } from "./simd.js";
import { Tally } from "./tally.js";
import { startThreads } from "./threads.js";

const PROGRESS_INTERVAL_MS = 50;

/** A load is cancelled by ending its worker. */
export const UNINTERRUPTED: Host = { turn: () => undefined, cancelled: false };

export type Report = (phase: LoadProgress["phase"], loaded: number, total: number) => void;

interface Loaded {
  dtype(): string;
  takePassCounts(): Float64Array;
  bufferBytes(): number;
}

export interface Engine<Model> {
  model: Model;
  info: ModelInfo;
  scheduler: Scheduler;
  tally: Tally;
  stats(): Stats;
}

/** One try at a device. */
interface Attempt {
  instantiate(): Promise<Bindings[DeviceModule]>;
  report: Report;
  notes: string[];
}

/** `build` is called again for the CPU if WebGPU fails. */
export async function load<Model extends Loaded>(
  request: LoadRequest,
  onProgress: (progress: LoadProgress) => void,
  build: (attempt: Attempt) => Promise<Model>,
): Promise<Engine<Model>> {
  const { assets, device } = request;
  const report = throttled(onProgress);
  const [cpu, notes] = [cpuModule(), [] as string[]];
  const obstacle = device === "cpu" ? undefined : await webgpuObstacle(device === "webgpu");
  if (obstacle && device === "webgpu") {
    const message = `WebGPU cannot be used: ${obstacle}. \`device: "auto"\` falls back to the CPU.`;
    throw new SottoError("webgpu-unavailable", message);
  }
  if (obstacle) notes.push(`The CPU is used because ${obstacle}.`);

  async function loadOn(name: DeviceModule): Promise<Engine<Model>> {
    let threads = 1;
    const start = async (): Promise<Bindings[DeviceModule]> => {
      const instance = await instantiate(assets, name);
      if (name !== "webgpu") threads = await startThreads(instance, request, notes);
      return instance.bindings;
    };
    const model = await build({ instantiate: start, report, notes });
    if (name === "cpu") notes.push("This browser has no relaxed SIMD, which is faster.");
    const tally = new Tally();
    return {
      model,
      info: {
        device: name === "webgpu" ? "webgpu" : "cpu",
        dtype: model.dtype(),
        threads,
        simd: name === "cpu-relaxed" ? "relaxed" : "simd128",
        notes,
      },
      scheduler: new Scheduler(),
      tally,
      stats: () => ({
        ...tally.summarise(model.takePassCounts()),
        memoryBytes: wasmBytes() + model.bufferBytes(),
      }),
    };
  }

  if (device === "cpu" || obstacle) return loadOn(cpu);
  return loadOn("webgpu").catch((error: unknown) => {
    const { code, message } = toFailure(error);
    if (device === "webgpu" || !["webgpu-unavailable", "device-failed"].includes(code)) throw error;
    notes.push(`The CPU is used because WebGPU failed. ${message}`);
    return loadOn(cpu);
  });
}

/** Passes on the start and the end of each phase, and a few reports a second between them. */
function throttled(onProgress: (progress: LoadProgress) => void): Report {
  let last = { phase: "", time: 0, isComplete: false };
  return (phase, loaded, total) => {
    const now = { phase, time: performance.now(), isComplete: loaded === total };
    const isNews = phase !== last.phase || (now.isComplete && !last.isComplete);
    if (!isNews && now.time - last.time < PROGRESS_INTERVAL_MS) return;
    last = now;
    onProgress({ phase, loaded, total });
  };
}
