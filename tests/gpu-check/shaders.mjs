// Prints the WGSL of every shader that a model with heads of 64 can need, by label, as JSON.
// With `compile`, each label goes to stderr before its pipeline is made, for a driver's own figures.
//
//   node shaders.mjs FEATURE,... DTYPE,... [compile]

import { writeSync } from "node:fs";
import { setImmediate as nextTask } from "node:timers/promises";
import { loadModule, useFeatures } from "./dawn.mjs";

const [features, dtypes, compile] = process.argv
  .slice(2)
  .map((list) => list.split(",").filter(Boolean));
const shaders = {};
useFeatures(features);
const { createShaderModule } = GPUDevice.prototype;
GPUDevice.prototype.createShaderModule = function (descriptor) {
  shaders[descriptor.label] = descriptor.code;
  return createShaderModule.call(this, descriptor);
};
// The self-check asks for them all at once, and never gets to run.
GPUDevice.prototype.createComputePipelineAsync = () => new Promise(() => {});

const probe = await (await loadModule("probe")).Probe.webgpu();
for (const dtype of dtypes) {
  for (const tile of ["tall", "packed"]) {
    probe.selfCheck(dtype, tile);
    await nextTask();
  }
}
if (compile) {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  for (const [label, code] of Object.entries(shaders)) {
    writeSync(2, `SHADER ${label}\n`);
    device.createComputePipeline({
      layout: "auto",
      compute: { module: device.createShaderModule({ code, label }) },
    });
  }
}
process.stdout.write(JSON.stringify(shaders), () => process.exit());
