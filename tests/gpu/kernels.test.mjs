// The WebGPU kernels and a random model's logits, on Chromium's software adapter.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../../scripts/lib/paths.mjs";
import { bindingLimit, noFeatures } from "../support/adapters.mjs";
import { app, assertClose, logits, withProbe } from "../support/probe.mjs";
import { randomWhisper } from "../support/random-whisper.mjs";

// For each adapter, which has seeds of its own.
const CASES = 40;
// The largest errors in logits whose deviation is about 7. At q8 the two round differently.
const FROM_PYTORCH_AT_F32 = 5e-4;
const FROM_CPU_AT_Q8 = 0.6;

// Between them these take every path. The low limit splits most matrices and pages.
const ADAPTERS = { "every feature": [], "no features, split": [noFeatures, [bindingLimit, 8192]] };

const MODEL = "f16";
const fixtures = JSON.parse(await readFile(join(root, "tests/reference/fixtures/random.json")));
for (const [file, bytes] of randomWhisper(MODEL)) app.mount(`/model/${file}`, bytes);

const model = { kind: "speech", folder: "/model", tokens: fixtures[MODEL].tokens };

for (const name of await withProbe((Probe) => Probe.checks())) {
  for (const [index, [adapter, standIns]] of Object.entries(ADAPTERS).entries()) {
    test(`${name} on WebGPU with ${adapter}`, async (t) => {
      const check = async (Probe, args) => (await Probe.webgpu()).check(...args);
      const error = await withProbe(check, [name, index * CASES, CASES], standIns);
      t.diagnostic(`off by ${error.toExponential(1)} at most`);
    });
  }
}

test("f32 logits agree with PyTorch's", async (t) => {
  const [all, { indices, values }] = [await logits(model, "webgpu", "f32"), fixtures[MODEL].logits];
  const sampled = indices.map((index) => all[index]);
  assertClose(t, sampled, values, FROM_PYTORCH_AT_F32);
});

test("q8 logits agree with the CPU's", async (t) => {
  assertClose(
    t,
    await logits(model, "webgpu", "q8"),
    await logits(model, "cpu", "q8"),
    FROM_CPU_AT_Q8,
  );
});
