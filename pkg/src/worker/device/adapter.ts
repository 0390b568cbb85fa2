/** Finds WebGPU's adapter, which is done before its module is fetched. */

import * as platform from "../../platform/index.js";

export interface Adapter {
  /** It changes with the GPU, and with what the browser offers of it. */
  name: string;
  isSoftware: boolean;
}

/** Gives the adapter, or why there is none. */
export async function findAdapter(): Promise<Adapter | string> {
  const gpu = await platform.gpu();
  if (typeof gpu === "string") return gpu;
  const adapter = await gpu
    .requestAdapter({ powerPreference: "high-performance" })
    .catch(() => null);
  if (!adapter)
    return "the system offers no WebGPU adapter. Check that hardware acceleration is on";
  const { isFallbackAdapter, vendor, architecture, device, description } = adapter.info ?? {};
  const name = [vendor, architecture, device, description, ...[...adapter.features].sort()].join(
    " ",
  );
  return { name, isSoftware: isFallbackAdapter || /swiftshader|llvmpipe|basic render/i.test(name) };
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
