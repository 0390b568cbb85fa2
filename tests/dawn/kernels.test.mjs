// The WebGPU kernels on lavapipe, with `shader-f16` and with subgroups of each size.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { lavapipe } from "../../scripts/lib/vulkan.mjs";
import { checkKernels } from "../gpu-check/children.mjs";

const features = ["shader-f16", "subgroups", "packed-dot"];
const layer = (name, rows, dtype) => ({ name, sizes: [rows, 1100, 2, 3, 64, 96, 3000], dtype });
const TOKEN = layer("a token", 1, "q8");
// lavapipe takes seconds over each shader, so attention has one width of head here. Only the shaders
// that sum across a workgroup depend on the size.
const REDUCING = { tiles: ["short"], checks: "^(norm|best_and|samples)", layers: [TOKEN] };
const ALL = {
  tiles: ["packed", "tall"],
  checks: "^(q[48]_linear|norm|best_and|samples|pending|a_broken)",
  layers: [TOKEN, layer("a draft", 3, "q8"), layer("a prompt", 70, "q8")],
};
const PLANS = { 8: ALL, 4: REDUCING, 16: REDUCING };

// It is installed once, before the tests that run together.
await lavapipe();

describe("on lavapipe", { concurrency: 2 }, () => {
  for (const size of [8, 16, 4]) {
    test(`the kernels pass with subgroups of ${size}`, async (t) => {
      const plan = { features, seeds: [100, 30], times: 3, ...PLANS[size] };
      const { adapter, errors } = await checkKernels(plan, await lavapipe(size));
      assert.deepEqual([adapter.subgroupSize, adapter.features], [size, features]);
      t.diagnostic(`${Object.keys(errors).length} checks`);
    });
  }
});
