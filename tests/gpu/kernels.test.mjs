// The WebGPU kernels and a random model's logits, on Chromium's software adapter.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../../scripts/lib/paths.mjs";
import { bindingLimit, noFeatures } from "../support/adapters.mjs";
import { app, assertClose, logits, withProbe } from "../support/probe.mjs";
import { randomExample } from "../support/random-example.mjs";
import { randomWhisper } from "../support/random-whisper.mjs";

const CASES = 40;
// The largest errors in logits whose deviation is about 7. At q8 the two round differently.
const FROM_PYTORCH_AT_F32 = 5e-4;
const FROM_CPU_AT_Q8 = 0.6;

// tests/dawn has the optional features. The low limit splits most matrices and pages.
const PLAIN = [noFeatures, [bindingLimit, 8192]];

const MODEL = "f16";
const fixture = (name) => readFile(join(root, `tests/reference/fixtures/${name}.json`), "utf8");
const fixtures = JSON.parse(await fixture("random"));
for (const [file, bytes] of randomWhisper(MODEL)) app.mount(`/model/${file}`, bytes);

const model = { folder: "/model", tokens: fixtures[MODEL].tokens };

test("each kernel agrees with its reference, with no features and with tensors split", async (t) => {
  const checkAll = async (Probe, cases) => {
    const [probe, errors] = [await Probe.webgpu(), {}];
    for (const name of Probe.checks()) errors[name] = await probe.check(name, 0, cases);
    probe.useTile("tall");
    for (const name of Probe.checks().filter((name) => /linear/.test(name))) {
      errors[`${name}, tall`] = await probe.check(name, cases, cases);
    }
    return errors;
  };
  for (const [name, error] of Object.entries(await withProbe(checkAll, CASES, PLAIN))) {
    t.diagnostic(`${name}: off by ${error.toExponential(1)} at most`);
  }
});

test("stock and fused operations mix with every feature too", async () => {
  const check = async (Probe, cases) =>
    (await Probe.webgpu()).check("stock_and_fused_operations_in_any_order", cases, cases);
  await assert.doesNotReject(withProbe(check, CASES));
});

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

test("each kind of convolution agrees with PyTorch's", async () => {
  const check = async (Probe, cases) => (await Probe.webgpu()).convolutions(cases);
  await assert.doesNotReject(withProbe(check, await fixture("convolutions")));
});

test("the example of stock operations gives PyTorch's vectors on both devices", async (t) => {
  for (const [file, bytes] of randomExample()) app.mount(`/example/${file}`, bytes);
  for (const { tokens, vector } of JSON.parse(await fixture("example"))) {
    for (const device of ["cpu", "webgpu"]) {
      assertClose(t, await logits({ folder: "/example", tokens }, device, "f32"), vector, 5e-5);
    }
  }
});
