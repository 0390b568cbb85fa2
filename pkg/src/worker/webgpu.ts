/** Whether to use WebGPU, which is decided before its module is fetched. */

import * as platform from "../platform/index.js";

// TypeScript's own library has WebGPU's types, but not these constants.
declare const GPUBufferUsage: Record<"MAP_READ" | "COPY_DST", number>;
declare const GPUMapMode: Record<"READ", number>;

/** Firefox looks for finished work every 100 ms. Other browsers answer within a few. */
const SLOW_READ_MS = 30;

/**
 * Why WebGPU should not be used, if there is a reason. `isSmall` says whether the model's calls
 * take the CPU less time than a few slow reads do.
 */
export async function webgpuObstacle(
  isForced: boolean,
  isSmall: (() => Promise<boolean>) | undefined,
): Promise<string | undefined> {
  const gpu = platform.gpu();
  if (!gpu) return "there is no WebGPU in workers here, or the page is not secure";
  const adapter = await gpu
    .requestAdapter({ powerPreference: "high-performance" })
    .catch(() => null);
  if (!adapter)
    return "the browser offers no WebGPU adapter. Check that hardware acceleration is on";
  if (isForced) return undefined;
  const { isFallbackAdapter, architecture, description } = adapter.info ?? {};
  const emulated = /swiftshader|llvmpipe|basic render/i.test(`${architecture} ${description}`);
  if (isFallbackAdapter || emulated) {
    return "the only WebGPU adapter is a software one, which is slower than the CPU path";
  }
  // A device that fails here fails again in the load, which reports it.
  const delay = isSmall ? await readBackMs(adapter).catch(() => 0) : 0;
  if (delay < SLOW_READ_MS || !(await isSmall?.())) return undefined;
  const cost = `each result from WebGPU takes this browser ${Math.round(delay)} ms`;
  return `${cost}, which is more than it saves with a model this small`;
}

/** The quicker of two reads. One more before them waits for the device to start. */
async function readBackMs(adapter: GPUAdapter): Promise<number> {
  const device = await adapter.requestDevice();
  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const buffer = device.createBuffer({ size: 4, usage });
  const read = async (): Promise<number> => {
    const start = performance.now();
    device.queue.writeBuffer(buffer, 0, new Uint32Array(1));
    device.queue.submit([]);
    await buffer.mapAsync(GPUMapMode.READ);
    buffer.unmap();
    return performance.now() - start;
  };
  try {
    await read();
    return Math.min(await read(), await read());
  } finally {
    device.destroy();
  }
}

/** wgpu has no name for subgroups in a browser, so they are added to its requests in this worker. */
export function askForSubgroups(): void {
  const request = GPUAdapter.prototype.requestDevice;
  GPUAdapter.prototype.requestDevice = function (descriptor) {
    const requiredFeatures = [...(descriptor?.requiredFeatures ?? [])];
    if (this.features.has("subgroups")) requiredFeatures.push("subgroups");
    return request.call(this, { ...descriptor, requiredFeatures });
  };
}
