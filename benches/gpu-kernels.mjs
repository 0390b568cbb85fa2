// The WebGPU kernels, beside the GPU's bandwidth and burn's stock operations.

import { join } from "node:path";
import { root } from "../scripts/lib/paths.mjs";
import { buildGpuBench } from "../scripts/lib/probe.mjs";
import { webgpuModule } from "../tests/support/adapters.mjs";
import { ISOLATED, launch } from "../tests/support/index.mjs";
import { gpuFlags } from "./browser.mjs";
import { ATTENTION, bandwidth, MATRICES, OUT_OF_CACHE, SINGLE_ROWS } from "./gpu-cases.mjs";
import { BITS, gops, named, timer } from "./kernels.mjs";

const DTYPES = Object.keys(BITS);
/** In a rehearsal, sizes above 32 are divided by this. */
const SHRINK = 16;

/**
 * @param {import("./run.mjs").Settings} settings
 * @returns {Promise<Record<string, import("./run.mjs").Table>>}
 */
export async function gpuKernels(settings) {
  const mounts = {
    "/bench": await buildGpuBench(),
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
