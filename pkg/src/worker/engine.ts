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
  /** Devices that have failed a call since one last succeeded. */
  #strikes = 0;
  #struck: Model | undefined;

  constructor(request: LoadRequest, recipe: Recipe<Model>) {
    this.#request = request;
    this.#recipe = recipe;
  }

  /** It is replaced after its device fails. */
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

  /** Does a call's work, after loading the model again if its device has failed. */
  async use(work: (model: Model) => Promise<void>): Promise<void> {
    if (this.model.hasFailed()) {
      this.#recovery ??= this.#reload().finally(() => {
        this.#recovery = undefined;
      });
    }
    await this.#recovery;
    const { model } = this;
    try {
      await work(model);
      if (model !== this.#struck) this.#strikes = 0;
    } catch (error) {
      const isNews = model === this.model && model !== this.#struck && !this.#recovery;
      if (isNews && isDeviceFailure(error)) {
        this.#started.get("webgpu")?.abandonDevice();
        this.#struck = model;
        this.#strikes++;
      }
      throw error;
    }
  }

  async #reload(): Promise<void> {
    const [failed, report] = [this.model, (): void => {}];
    const onGpu = (): Promise<void> => this.#loadOnGpu(report);
    if (this.#request.device === "webgpu" || this.#strikes < 2) await onGpu();
    // The CPU's module may be out of reach, or its memory too small.
    else await this.#fallBack("WebGPU failed two calls in a row.", report).catch(onGpu);
    this.tally.summarise(failed.takePassCounts());
    failed.free();
    self.postMessage({ type: "moved", info: this.info } satisfies Moved);
  }

  async #loadOnGpu(report: Report): Promise<void> {
    try {
      await this.#loadOn("webgpu", report, []);
    } catch (error) {
      this.#started.get("webgpu")?.abandonDevice();
      if (this.#request.device === "webgpu" || !isDeviceFailure(error)) throw error;
      await this.#fallBack(`WebGPU failed. ${toFailure(error).message}`, report);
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

function isDeviceFailure(error: unknown): boolean {
  return ["webgpu-unavailable", "device-failed", "out-of-memory"].includes(toFailure(error).code);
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
