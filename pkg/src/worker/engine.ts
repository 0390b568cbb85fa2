/** Loads a model on the best device, and holds what its calls share. */

import type { Model } from "../../wasm/cpu/cpu.js";
import { SottoError } from "../errors.js";
import { estimateOf } from "../loading/files.js";
import { type OpenModel, openModel } from "../loading/open.js";
import type { Progress } from "../loading/progress.js";
import { DiskFile } from "../loading/store/disk-file.js";
import type { ModelInfo, Stats } from "../model.js";
import * as platform from "../platform/index.js";
import type { DeviceModule, LoadRequest, Moved } from "../protocol.js";
import { buildModel } from "./build.js";
import { toFailure } from "./failures.js";
import { type DeviceBindings, instantiate, wasmBytes } from "./modules.js";
import { Scheduler } from "./scheduler.js";
import { cpuModule } from "./simd.js";
import { startThreads } from "./threads.js";
import { askForSubgroups, webgpuObstacle } from "./webgpu.js";

export class Engine {
  readonly scheduler: Scheduler;
  readonly #request: LoadRequest;
  readonly #progress: Progress;
  /** Files that the store does not have, for a load after a GPU has failed. */
  #unstored: OpenModel | undefined;
  /** The instances that read files. On the CPU, the model has another, made once its size is known. */
  readonly #readers = new Map<DeviceModule, DeviceBindings>();
  #onCpu: DeviceBindings | undefined;
  #current!: { model: Model; info: ModelInfo; maxBatch: number };
  #threads = 1;
  #recovery: Promise<void> | undefined;
  /** Devices that have failed a call since one last succeeded. */
  #failuresInARow = 0;
  #lastFailed: Model | undefined;

  constructor(request: LoadRequest, progress: Progress) {
    this.#request = request;
    this.#progress = progress;
    const maxBatch = (): number => Math.min(request.options.maxBatch, this.#current.maxBatch);
    this.scheduler = new Scheduler(request.batching, maxBatch);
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
    return { ...this.scheduler.stats.summarise(this.model.takePassCounts()), memoryBytes };
  }

  async load(): Promise<void> {
    await this.#loadOnBest();
    this.#progress.end();
  }

  async #loadOnBest(): Promise<void> {
    const { device, options } = this.#request;
    if (device === "cpu") return this.#loadOn(cpuModule(), []);
    const isSmall = async (): Promise<boolean> => {
      const files = await this.#open(cpuModule());
      await files.close();
      return files.estimate.isSmall;
    };
    // A reply takes many passes, and their reads overlap.
    const obstacle = await webgpuObstacle(
      device === "webgpu",
      options.task === "chat" ? undefined : isSmall,
    );
    if (!obstacle) {
      askForSubgroups();
      return this.#loadOnGpu();
    }
    if (device === "auto") return this.#fallBack(`${obstacle}.`);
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
      if (model !== this.#lastFailed) this.#failuresInARow = 0;
    } catch (error) {
      const isNews = model === this.model && model !== this.#lastFailed && !this.#recovery;
      if (isNews && isDeviceFailure(error)) {
        this.#readers.get("webgpu")?.abandonDevice();
        this.#lastFailed = model;
        this.#failuresInARow++;
      }
      throw error;
    }
  }

  async #reload(): Promise<void> {
    const failed = this.model;
    const onGpu = (): Promise<void> => this.#loadOnGpu();
    if (this.#request.device === "webgpu" || this.#failuresInARow < 2) await onGpu();
    // The CPU's module may be out of reach, or its memory too small.
    else await this.#fallBack("WebGPU failed two calls in a row.").catch(onGpu);
    this.scheduler.stats.summarise(failed.takePassCounts());
    failed.free();
    platform.postToParent({ type: "moved", info: this.info } satisfies Moved);
  }

  async #loadOnGpu(): Promise<void> {
    try {
      await this.#loadOn("webgpu", []);
    } catch (error) {
      const reader = this.#readers.get("webgpu");
      reader?.abandonDevice();
      // With no reader, it is WebGPU's module that did not load.
      if (this.#request.device === "webgpu" || (reader && !isDeviceFailure(error))) throw error;
      await this.#fallBack(`WebGPU failed. ${toFailure(error).message}`);
    }
  }

  #fallBack(reason: string): Promise<void> {
    return this.#loadOn(cpuModule(), [`The CPU is used because ${reason}`]);
  }

  async #loadOn(module: DeviceModule, notes: string[]): Promise<void> {
    const [device, files] = [
      module === "webgpu" ? "webgpu" : "cpu",
      await this.#open(module),
    ] as const;
    let model: Model;
    try {
      const bindings = await (device === "cpu"
        ? this.#startCpu(module, files, notes)
        : this.#reader(module));
      model = await buildModel(files, module, bindings, this.#progress.loading);
    } catch (error) {
      await files.close(error);
      if (files.stored && DiskFile.wereRevoked) return this.#loadOn(module, notes);
      throw error;
    }
    await files.close();
    // A model on the CPU is never loaded again.
    if (device === "cpu") this.#unstored = undefined;
    const [{ obstacle, estimate }, note] = [files, model.note()];
    if (note) notes.push(note);
    if (module === "cpu")
      notes.push("This browser or runtime has no relaxed SIMD, which is faster.");
    if (obstacle) notes.push(`The model runs from memory and is not stored, because ${obstacle}.`);
    const simd = module === "cpu-relaxed" ? "relaxed" : "simd128";
    const threads = device === "cpu" ? this.#threads : 1;
    const info: ModelInfo = { device, dtype: estimate.dtype, threads, simd, notes };
    this.#current = { model, info, maxBatch: model.maxBatch() ?? Infinity };
  }

  async #open(module: DeviceModule): Promise<OpenModel> {
    const [reader, kept] = [await this.#reader(module), this.#unstored];
    if (kept) return { ...kept, estimate: estimateOf(kept.open, reader) };
    const files = await openModel({ ...this.#request, reader, progress: this.#progress });
    if (!files.stored) this.#unstored = files;
    return files;
  }

  async #reader(module: DeviceModule): Promise<DeviceBindings> {
    const reader =
      this.#readers.get(module) ?? (await instantiate(this.#request.assets, module)).bindings;
    this.#readers.set(module, reader);
    return reader;
  }

  async #startCpu(
    module: DeviceModule,
    files: OpenModel,
    notes: string[],
  ): Promise<DeviceBindings> {
    if (this.#onCpu) return this.#onCpu;
    const instance = await instantiate(this.#request.assets, module, files.estimate.bytes);
    this.#threads = await startThreads(instance, this.#request, notes);
    this.#onCpu = instance.bindings;
    return instance.bindings;
  }
}

function isDeviceFailure(error: unknown): boolean {
  return ["webgpu-unavailable", "device-failed", "out-of-memory"].includes(toFailure(error).code);
}
