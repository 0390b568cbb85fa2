/** Which device, and which of the GPU's tiles, a model gets. It depends only on its arguments. */

export type Tile = "tall" | "short" | "packed";

/** Of one thread, at q8. */
export interface CpuProfile {
  gigabytesPerSecond: number;
  /** A multiplication and its sum are two operations. */
  gops: number;
}

export interface GpuProfile {
  launchMicroseconds: number;
  readMs: number;
  gigabytesPerSecond: number;
  gops: Partial<Record<Tile, number>>;
}

/** `Workload` in `crates/tasks`: what a usual call asks of a device. */
export interface Workload {
  multiplications: number;
  streamedBytes: number;
  launches: number;
  reads: number;
  mostReads: number;
}

export interface ModelCost {
  dtype: string;
  isSmall: boolean;
  workload: Workload;
}

export interface Choice {
  device: "cpu" | "webgpu";
  /** It follows "because". */
  reason: string;
}

/** The estimates are rough, and a GPU also draws the page. */
const CLEAR_WIN = 1.3;
/** The packed tile rounds activations, so it too must win clearly. */
const PACKED_WIN = 1.1;
/** What each further thread adds. Memory is shared, and is saturated by a few. */
const THREAD_GAIN = { arithmetic: 0.8, memory: 0.6, mostForMemory: 3 };

export function chooseTile(gpu: GpuProfile | undefined, dtype: string): Tile {
  const { tall = 0, short = 0, packed = 0 } = gpu?.gops ?? {};
  if (dtype.startsWith("q") && packed > PACKED_WIN * Math.max(tall, short)) return "packed";
  return short > tall ? "short" : "tall";
}

export function chooseDevice(
  { dtype, isSmall, workload }: ModelCost,
  cpu: CpuProfile | undefined,
  gpu: GpuProfile | undefined,
  threads: number,
): Choice {
  if (!cpu || !gpu) {
    const size = isSmall ? "small" : "large";
    const reason = `the devices' speeds could not be measured in time, and the model is ${size}.`;
    return { device: isSmall ? "cpu" : "webgpu", reason };
  }
  const tile = chooseTile(gpu, dtype);
  const { arithmetic, memory, mostForMemory } = THREAD_GAIN;
  const cpuGops = cpu.gops * (1 + arithmetic * (threads - 1));
  const cpuBandwidth = cpu.gigabytesPerSecond * Math.min(1 + memory * (threads - 1), mostForMemory);
  const gpuGops = gpu.gops[tile] ?? 0;
  const workMs = (gops: number, bandwidth: number): number =>
    ((2 * workload.multiplications) / gops + workload.streamedBytes / bandwidth) / 1e6;

  const cpuMs = workMs(cpuGops, cpuBandwidth);
  const busyMs =
    workMs(gpuGops, gpu.gigabytesPerSecond) + (workload.launches * gpu.launchMicroseconds) / 1000;
  const gpuMs = busyMs + workload.reads * gpu.readMs;
  const slowestMs = busyMs + workload.mostReads * gpu.readMs;
  const isFaster = CLEAR_WIN * gpuMs <= cpuMs && slowestMs <= cpuMs;

  const reason = [
    isFaster ? "it measured faster." : "WebGPU is not clearly faster here.",
    `A usual call should take ${shown(cpuMs)} ms on the CPU, and ${shown(gpuMs)} ms on WebGPU,`,
    `or ${shown(slowestMs)} ms if each token is read back.`,
    `The CPU: ${shown(cpuGops)} GOP/s and ${shown(cpuBandwidth)} GB/s on ${threads} thread${threads > 1 ? "s" : ""}.`,
    `WebGPU: ${shown(gpuGops)} GOP/s with ${tile} tiles, ${shown(gpu.gigabytesPerSecond)} GB/s,`,
    `${shown(gpu.launchMicroseconds)} µs a launch and ${shown(gpu.readMs)} ms a read-back.`,
  ].join(" ");
  return { device: isFaster ? "webgpu" : "cpu", reason };
}

const shown = (value: number): number => Number(value.toPrecision(2));
