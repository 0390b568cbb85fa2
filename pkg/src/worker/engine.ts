/** Loads a model on the best device, and holds what its calls share. */

import type { Device, Model } from "../../wasm/cpu/cpu.js";
import { SottoError } from "../errors.js";
import { estimateOf } from "../loading/files.js";
import { type OpenModel, openModel } from "../loading/open.js";
import type { Progress } from "../loading/progress.js";
import { DiskFile } from "../loading/store/disk-file.js";
import type { ModelInfo, Stats } from "../model.js";
import * as platform from "../platform/index.js";
import type { DeviceModule, LoadRequest, Moved } from "../protocol.js";
import { buildModel } from "./build.js";
import { askForSubgroups, findAdapter } from "./device/adapter.js";
import { Gpu } from "./device/gpu.js";
import { chooseDevice, chooseTile, type GpuProfile } from "./device/rule.js";
import { Survey } from "./device/survey.js";
import { toFailure } from "./failures.js";
import { type DeviceBindings, type Instance, instantiate, release, wasmBytes } from "./modules.js";
import { Scheduler } from "./scheduler.js";
import { cpuModule } from "./simd.js";
import { startThreads, threadsToUse } from "./threads.js";

export class Engine {
  readonly scheduler: Scheduler;
  readonly #request: LoadRequest;
  readonly #progress: Progress;
  /** Files that the store does not have, for a load after a GPU has failed. */
  #unstored: OpenModel | undefined;
  /** Files that were opened to choose a device, for the load that follows. */
  #opened: OpenModel | undefined;
  readonly #gpu: Gpu;
  #gpuProfile: GpuProfile | undefined;
  /** Why the model is on WebGPU, when it is. */
  #gpuNotes: string[] = [];
  /** It reads the files, since the CPU's own instance can be made only once the model's size is known. */
  #cpuReader: Promise<Instance<DeviceModule>> | undefined;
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
    this.#gpu = new Gpu(request.assets);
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
    const adapter = await findAdapter();
    if (typeof adapter === "string") {
      if (device === "auto") return this.#fallBack(`${adapter}.`);
      const message = `WebGPU cannot be used: ${adapter}. \`device: "auto"\` falls back to the CPU.`;
      throw new SottoError("webgpu-unavailable", message);
    }
    if (device === "auto" && adapter.isSoftware) {
      return this.#fallBack(
        "the only WebGPU adapter is a software one, which is slower than the CPU path.",
      );
    }
    askForSubgroups();
    const module = device === "auto" ? cpuModule() : "webgpu";
    const cpu = device === "auto" ? () => this.#reader(module) : undefined;
    const survey = new Survey(adapter, this.#gpu, options.dtype, cpu);
    const files = await this.#open(module);
    this.#opened = files;
    await survey.finish();
    this.#gpuProfile = survey.gpu;
    if (device === "auto") {
      const choice = chooseDevice(
        files.estimate,
        survey.cpu,
        survey.gpu,
        threadsToUse(this.#request),
      );
      if (choice.device === "cpu") {
        void this.#gpu.close(survey.ended);
        return this.#fallBack(choice.reason);
      }
      this.#gpuNotes = [`WebGPU is used because ${choice.reason}`];
    }
    await survey.ended;
    return this.#loadOnGpu();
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
        this.#gpu.abandon();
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

  /** A driver's faults are most often in the optional features, so a second try does without them. */
  async #loadOnGpu(firstFailure?: string): Promise<void> {
    const plain = firstFailure
      ? [`WebGPU's optional features are not used, because it failed with them. ${firstFailure}`]
      : [];
    try {
      await this.#loadOn("webgpu", [...this.#gpuNotes, ...plain], !firstFailure);
    } catch (error) {
      this.#gpu.abandon();
      const { code, message } = toFailure(error);
      if (code === "device-failed" && !firstFailure) return this.#loadOnGpu(message);
      const isGpusFault = !this.#gpu.isLoaded || isDeviceFailure(error);
      if (this.#request.device === "webgpu" || !isGpusFault) throw error;
      await this.#fallBack(`WebGPU failed. ${message}`);
    }
  }

  #fallBack(reason: string): Promise<void> {
    return this.#loadOn(cpuModule(), [`The CPU is used because ${reason}`]);
  }

  async #loadOn(module: DeviceModule, notes: string[], usesFeatures = true): Promise<void> {
    const [device, files] = [
      module === "webgpu" ? "webgpu" : "cpu",
      await this.#open(module),
    ] as const;
    let model: Model;
    try {
      const bindings = await (device === "cpu"
        ? this.#startCpu(module, files, notes)
        : this.#gpu.bindings());
      using opened: Device = await (device === "cpu"
        ? bindings.Device.open(true)
        : this.#gpu.take(usesFeatures));
      opened.setTile(chooseTile(this.#gpuProfile, files.estimate.dtype), false);
      model = await buildModel(files, module, bindings, opened, this.#progress.loading);
    } catch (error) {
      await files.close(error);
      if (files.stored && DiskFile.wereRevoked) return this.#loadOn(module, notes, usesFeatures);
      throw error;
    }
    await files.close();
    if (this.#cpuReader) release(await this.#cpuReader);
    this.#cpuReader = undefined;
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
    const opened = this.#opened;
    this.#opened = undefined;
    if (opened) return opened;
    const [reader, kept] = [await this.#reader(module), this.#unstored];
    if (kept) return { ...kept, estimate: estimateOf(kept.open, reader) };
    const files = await openModel({ ...this.#request, reader, progress: this.#progress });
    if (!files.stored) this.#unstored = files;
    return files;
  }

  async #reader(module: DeviceModule): Promise<DeviceBindings> {
    if (module === "webgpu") return this.#gpu.bindings();
    this.#cpuReader ??= instantiate(this.#request.assets, module).catch((error: unknown) => {
      this.#cpuReader = undefined;
      throw error;
    });
    return (await this.#cpuReader).bindings;
  }

  async #startCpu(
    module: DeviceModule,
    files: OpenModel,
    notes: string[],
  ): Promise<DeviceBindings> {
    if (this.#onCpu) return this.#onCpu;
    const instance = await instantiate(this.#request.assets, module, files.estimate.bytes);
    this.#threads = await startThreads(instance, this.#request, notes, () => {
      this.#threads = 1;
      // During the load, its result is still to be told.
      if (this.#current?.info.device !== "cpu") return;
      this.info.threads = 1;
      platform.postToParent({ type: "moved", info: this.info } satisfies Moved);
    });
    this.#onCpu = instance.bindings;
    return instance.bindings;
  }
}

function isDeviceFailure(error: unknown): boolean {
  return ["webgpu-unavailable", "device-failed", "out-of-memory"].includes(toFailure(error).code);
}
