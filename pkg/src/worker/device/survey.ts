/** What is done about the devices while a model's files are fetched. */

import type { Device } from "../../../wasm/cpu/cpu.js";
import * as platform from "../../platform/index.js";
import type { DeviceBindings } from "../modules.js";
import type { Adapter } from "./adapter.js";
import type { Gpu } from "./gpu.js";
import { probeCpu, probeGpu } from "./probe.js";
import { profileOf } from "./profiles.js";
import type { CpuProfile, GpuProfile } from "./rule.js";

/** How long a load whose files are ready waits for a probe. */
const PATIENCE_MS = 5000;

export class Survey {
  cpu: CpuProfile | undefined;
  gpu: GpuProfile | undefined;
  /** Resolves when it has stopped using the devices. */
  readonly ended: Promise<void>;
  readonly #stop = new AbortController();

  /** `cpu` gives the CPU's module. Without it, the model is known to run on the GPU. */
  constructor(adapter: Adapter, gpu: Gpu, dtype: string, cpu?: () => Promise<DeviceBindings>) {
    this.ended = this.#run(adapter, gpu, dtype, cpu).catch(() => gpu.abandon());
  }

  /** Waits a while for the profiles, and stops whatever has not ended by then. */
  async finish(): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const patience = new Promise((resolve) => {
      timer = setTimeout(resolve, PATIENCE_MS);
    });
    await Promise.race([this.ended, patience]);
    clearTimeout(timer);
    this.#stop.abort();
  }

  async #run(
    adapter: Adapter,
    gpu: Gpu,
    dtype: string,
    cpu?: () => Promise<DeviceBindings>,
  ): Promise<void> {
    const { signal } = this.#stop;
    if (cpu) {
      const open = async (): Promise<Device> => {
        // The GPU's module arrives meanwhile.
        gpu.bindings().catch(() => {});
        return (await cpu()).Device.open(true);
      };
      this.cpu = await profileOf(
        "cpu",
        `${adapter.name} ${platform.cores()}`,
        open,
        probeCpu,
        signal,
      );
    }
    if (!adapter.isSoftware)
      this.gpu = await profileOf("gpu", adapter.name, () => gpu.next(), probeGpu, signal);
    if (!cpu) await (await gpu.next()).precompile(dtype);
  }
}
