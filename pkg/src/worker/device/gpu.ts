/** A worker's WebGPU module, and the device that the next load will get. */

import type { Device } from "../../../wasm/cpu/cpu.js";
import type { Assets } from "../../protocol.js";
import { compile, type DeviceBindings, type Instance, instantiate, release } from "../modules.js";

export class Gpu {
  readonly #assets: Assets;
  readonly #fetching = new AbortController();
  #starting: Promise<Instance<"webgpu">> | undefined;
  #instance: Instance<"webgpu"> | undefined;
  #next: Promise<Device> | undefined;

  constructor(assets: Assets) {
    this.#assets = assets;
  }

  get isLoaded(): boolean {
    return this.#instance !== undefined;
  }

  async bindings(): Promise<DeviceBindings> {
    this.#starting ??= compile(this.#assets, "webgpu", this.#fetching.signal).then(() =>
      instantiate(this.#assets, "webgpu"),
    );
    this.#instance = await this.#starting;
    return this.#instance.bindings;
  }

  /** It is opened early, so that it can be timed and can compile shaders during the download. */
  next(): Promise<Device> {
    this.#next ??= this.bindings().then(({ Device }) => Device.open(true));
    return this.#next;
  }

  /** A device for one load. */
  async take(usesFeatures: boolean): Promise<Device> {
    if (!usesFeatures) return (await this.bindings()).Device.open(false);
    const taken = this.next();
    this.#next = undefined;
    return taken;
  }

  /** Ends the newest device, which gives back its memory. */
  abandon(): void {
    this.#instance?.bindings.abandonDevice();
    this.#next = undefined;
  }

  /** Stops fetching the module. Once `idle` has resolved, it frees the device and the instance. */
  async close(idle: Promise<void>): Promise<void> {
    this.#fetching.abort();
    await idle;
    this.abandon();
    if (this.#instance) release(this.#instance);
    this.#instance = this.#starting = undefined;
  }
}
