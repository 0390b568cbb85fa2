// The WebGPU kernels, beside the GPU's bandwidth and burn's stock operations.

import { join } from "node:path";
import { cacheDir, root } from "../scripts/lib/paths.mjs";
import { rust } from "../scripts/lib/rust.mjs";
import { WASM_TARGET } from "../scripts/lib/toolchain.mjs";
import { webgpuModule } from "../tests/support/adapters.mjs";
import { ISOLATED, launch } from "../tests/support/index.mjs";
import { gpuFlags } from "./browser.mjs";
import { BITS, gops, named, timer } from "./kernels.mjs";

const DTYPES = Object.keys(BITS);
/** Rows, inputs and outputs. */
const MATRICES = {
  "large-v3-turbo encoder, 5 s": [284, 1280, 5120],
  "large-v3-turbo encoder, 30 s": [1500, 1280, 5120],
  "1B prompt, down": [256, 8192, 2048],
};
const SINGLE_ROWS = { "1B, down": [1, 8192, 2048], "1B, gate and up": [1, 2048, 16384] };
/** Rows, keys, heads of keys, and heads of queries for each. */
const ATTENTION = {
  "large-v3-turbo encoder": [284, 1500, 20, 1],
  "large-v3-turbo decoder": [1, 1500, 20, 1],
  "1B decode": [1, 2048, 8, 4],
};
/** A single row passes over this many weights before it meets the same ones again. */
const OUT_OF_CACHE = 250e6;
/** In a rehearsal, sizes above 32 are divided by this. */
const SHRINK = 16;

/** @returns {Promise<string>} The folder of the module. */
async function build() {
  // With the package's module beside it, it shares what that has compiled.
  const crates = ["-p", "sotto-wasm", "-p", "sotto-bench", "--features", "webgpu"];
  await rust("cargo", ["build", "--release", "--target", WASM_TARGET, ...crates]);
  const wasm = join(cacheDir, "target-webgpu", WASM_TARGET, "release/sotto_bench.wasm");
  const out = join(cacheDir, "bench-webgpu");
  await rust("wasm-bindgen", [wasm, "--target", "web", "--out-dir", out, "--out-name", "bench"]);
  return out;
}

/**
 * Runs in the page. It sums four buffers, each as large as a binding may be.
 * @param {number} passes
 * @returns {Promise<number>} Gigabytes a second.
 */
async function bandwidth(passes) {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  const [device, size] = [await adapter.requestDevice(), 2 ** 27];
  const code = `
    @group(0) @binding(0) var<storage, read_write> data: array<vec4f>;
    @compute @workgroup_size(256)
    fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
      var sum = vec4f();
      for (var i = lane; i < 2048u; i += 256u) { sum += data[group.x * 2048u + i]; }
      if any(sum < vec4f()) { data[0] = sum; }
    }`;
  const compute = { module: device.createShaderModule({ code }) };
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute });
  // A GPU may compress a buffer of zeros.
  const values = new Float32Array(size / 4).map(Math.random);
  const groups = Array.from({ length: 4 }, () => {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST;
    const buffer = device.createBuffer({ size, usage });
    device.queue.writeBuffer(buffer, 0, values);
    const entries = [{ binding: 0, resource: { buffer } }];
    return device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  });
  let least = Number.POSITIVE_INFINITY;
  for (let round = 0; round < 4; round++) {
    const [start, encoder] = [performance.now(), device.createCommandEncoder()];
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    for (let index = 0; index < passes; index++) {
      pass.setBindGroup(0, groups[index % groups.length]);
      pass.dispatchWorkgroups(size / 16 / 2048);
    }
    pass.end();
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
    least = Math.min(least, performance.now() - start);
  }
  device.destroy();
  return (passes * size) / least / 1e6;
}

/**
 * @param {import("./run.mjs").Settings} settings
 * @returns {Promise<Record<string, import("./run.mjs").Table>>}
 */
export async function gpuKernels(settings) {
  const mounts = {
    "/bench": await build(),
    "/page.mjs": join(root, "benches/kernel-page.mjs"),
    "/webgpu.js": webgpuModule(),
  };
  const app = await launch({ mounts, headers: ISOLATED, flags: gpuFlags(settings) });
  const measure = timer(app, settings.runs);
  /** @type {(shapes: object, row: (shape: number[]) => Promise<object>) => Promise<object>} */
  const table = async (shapes, row) => {
    const rows = {};
    for (const [name, full] of Object.entries(shapes)) {
      const shape = full.map((n) => (settings.rehearse && n > 32 ? Math.ceil(n / SHRINK) : n));
      rows[`${name}: ${shape.join(" × ")}`] = await row(shape);
    }
    return rows;
  };
  /** @type {(shape: number[], copies: number) => Promise<number[]>} Ours, and then burn's. */
  const products = async (shape, copies) => {
    const ours = DTYPES.map((dtype) => ["linear", dtype, ...shape, copies]);
    const times = [];
    // One at a time, or their copies would fill a small GPU.
    for (const recipe of [...ours, ["stockLinear", "f32", ...shape, copies]]) {
      times.push(...(await measure([recipe])));
    }
    return times;
  };

  try {
    const ceiling = await app.page.evaluate(bandwidth, settings.rehearse ? 1 : 200);
    return {
      Ceilings: { GPU: { "memory GB/s": ceiling } },
      "Matmuls, GOP/s": await table(MATRICES, async (shape) => {
        const rates = (await products(shape, 1)).map((ms) =>
          gops(shape[0] * shape[1] * shape[2], ms),
        );
        return named([...DTYPES, "burn f32"], rates);
      }),
      "Single rows from memory": await table(SINGLE_ROWS, async (shape) => {
        const weights = shape[1] * shape[2];
        const times = await products(
          shape,
          settings.rehearse ? 1 : Math.ceil(OUT_OF_CACHE / weights),
        );
        const share = (dtype, i) => (100 * weights * BITS[dtype]) / 8 / times[i] / 1e6 / ceiling;
        return {
          ...named(
            [...DTYPES, "burn f32"].map((name) => `${name}, µs`),
            times.map((ms) => 1000 * ms),
          ),
          ...named(
            DTYPES.map((dtype) => `${dtype}, % of bandwidth`),
            DTYPES.map(share),
          ),
        };
      }),
      "Attention, µs": await table(ATTENTION, async (shape) => {
        const ours = ["f32", "f16"].map((dtype) => ["attention", dtype, ...shape]);
        const times = await measure([...ours, ["stockAttention", ...shape]]);
        return named(
          ["f32", "f16", "burn f32"],
          times.map((ms) => 1000 * ms),
        );
      }),
    };
  } finally {
    await app.close();
  }
}
