/** Loads a model on the best device, and holds what its calls share. */

import type { Host } from "../../wasm/cpu/cpu.js";
import { SottoError } from "../errors.js";
import type { LoadProgress, ModelInfo, Stats } from "../model.js";
import type { DeviceModule, LoadRequest, Moved } from "../protocol.js";
import { toFailure } from "./failures.js";
import { type Bindings, instantiate, wasmBytes } from "./modules.js";
import { Scheduler } from "./scheduler.js";
import { cpuModule } from "./simd.js";
import { Tally } from "./tally.js";
import { startThreads } from "./threads.js";
import { askForSubgroups, webgpuObstacle } from "./webgpu.js";

const PROGRESS_INTERVAL_MS = 50;
const DEVICE_FAILURES = ["webgpu-unavailable", "device-failed", "out-of-memory"];

/** A load is cancelled by ending its worker. */
export const UNINTERRUPTED: Host = { turn: () => undefined, cancelled: false };

export type Report = (phase: LoadProgress["phase"], loaded: number, total: number) => void;

interface Loaded {
  dtype(): string;
  takePassCounts(): Float64Array;
  bufferBytes(): number;
  hasFailed(): boolean;
  free(): void;
}

/** One try at a device. */
interface Attempt {
  instantiate(): Promise<Bindings[DeviceModule]>;
  report: Report;
  notes: string[];
  /** No other can follow one that succeeds, so the model's files can go. */
  isLast: boolean;
}

interface Recipe<Model> {
  /** It is called again if WebGPU fails, at load or later. */
  build(attempt: Attempt): Promise<Model>;
  /** Whether the CPU takes less time over a call than a few slow reads from a GPU do. */
  isBrief(): Promise<boolean>;
}

export class Engine<Model extends Loaded> {
  readonly scheduler = new Scheduler();
  readonly tally = new Tally();
  readonly #request: LoadRequest;
  readonly #recipe: Recipe<Model>;
  readonly #started = new Map<DeviceModule, Bindings[DeviceModule]>();
  #current!: { model: Model; info: ModelInfo };
  #threads = 1;
  #recovery: Promise<void> | undefined;
  #callsSinceRecovery = Number.POSITIVE_INFINITY;

  constructor(request: LoadRequest, recipe: Recipe<Model>) {
    this.#request = request;
    this.#recipe = recipe;
  }

  /** It is replaced by `recover`. */
  get model(): Model {
    return this.#current.model;
  }

  get info(): ModelInfo {
    return this.#current.info;
  }

  stats(): Stats {
    const memoryBytes = wasmBytes() + this.model.bufferBytes();
    return { ...this.tally.summarise(this.model.takePassCounts()), memoryBytes };
  }

  async load(onProgress: (progress: LoadProgress) => void): Promise<void> {
    const [{ device }, report] = [this.#request, throttled(onProgress)];
    if (device === "cpu") return this.#loadOn(cpuModule(), report, []);
    const obstacle = await webgpuObstacle(device === "webgpu", this.#recipe.isBrief);
    if (!obstacle) {
      askForSubgroups();
      return this.#loadOnGpu(report);
    }
    if (device === "auto") return this.#fallBack(`${obstacle}.`, report);
    const message = `WebGPU cannot be used: ${obstacle}. \`device: "auto"\` falls back to the CPU.`;
    throw new SottoError("webgpu-unavailable", message);
  }

  /** Loads the model again if its device has failed. Every call starts with this. */
  async recover(): Promise<void> {
    if (this.model.hasFailed()) {
      this.#recovery ??= this.#reload().finally(() => {
        this.#recovery = undefined;
      });
    }
    await this.#recovery;
    this.#callsSinceRecovery++;
  }

  async #reload(): Promise<void> {
    const [failed, report] = [this.model, (): void => {}];
    const isHopeless = this.#request.device === "auto" && this.#callsSinceRecovery <= 1;
    if (isHopeless) await this.#fallBack("WebGPU failed twice in a row.", report);
    else await this.#loadOnGpu(report);
    this.#callsSinceRecovery = 0;
    this.tally.summarise(failed.takePassCounts());
    failed.free();
    self.postMessage({ type: "moved", info: this.info } satisfies Moved);
  }

  async #loadOnGpu(report: Report): Promise<void> {
    try {
      await this.#loadOn("webgpu", report, []);
    } catch (error) {
      const { code, message } = toFailure(error);
      if (this.#request.device === "webgpu" || !DEVICE_FAILURES.includes(code)) throw error;
      await this.#fallBack(`WebGPU failed. ${message}`, report);
    }
  }

  #fallBack(reason: string, report: Report): Promise<void> {
    return this.#loadOn(cpuModule(), report, [`The CPU is used because ${reason}`]);
  }

  async #loadOn(name: DeviceModule, report: Report, notes: string[]): Promise<void> {
    const device = name === "webgpu" ? "webgpu" : "cpu";
    const instantiate = () => this.#start(name, notes);
    const model = await this.#recipe.build({
      instantiate,
      report,
      notes,
      isLast: device === "cpu",
    });
    if (name === "cpu") notes.push("This browser has no relaxed SIMD, which is faster.");
    const simd = name === "cpu-relaxed" ? "relaxed" : "simd128";
    const threads = device === "cpu" ? this.#threads : 1;
    this.#current = { model, info: { device, dtype: model.dtype(), threads, simd, notes } };
  }

  async #start(name: DeviceModule, notes: string[]): Promise<Bindings[DeviceModule]> {
    const started = this.#started.get(name);
    if (started) return started;
    const instance = await instantiate(this.#request.assets, name);
    if (name !== "webgpu") this.#threads = await startThreads(instance, this.#request, notes);
    this.#started.set(name, instance.bindings);
    return instance.bindings;
  }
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
