// The WebGPU kernels and logits on Chromium's software adapter, which the public API does not
// expose. `npm test -- gpu` builds crates/wasm/tests/webgpu/probe.rs, and then runs this.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { after, test } from "node:test";
import { root, wasmDir } from "../../scripts/lib/paths.mjs";
import { asScript, bindingLimit, noFeatures, webgpuModule } from "../support/adapters.mjs";
import { launch, WEBGPU } from "../support/index.mjs";
import { randomWhisper } from "../support/random-whisper.mjs";

// For each adapter, which has seeds of its own.
const CASES = 40;
// The largest errors in logits whose deviation is about 7. At q8 only the CPU rounds activations.
const FROM_PYTORCH_AT_F32 = 5e-4;
const FROM_CPU_AT_Q8 = 0.6;

// Between them these take every path. The low limit splits most matrices and pages.
const ADAPTERS = { "every feature": [], "no features, split": [noFeatures, [bindingLimit, 8192]] };

const MODEL = "f16";
const fixtures = JSON.parse(await readFile(join(root, "tests/reference/fixtures/random.json")));
const app = await launch({
  flags: WEBGPU,
  mounts: {
    "/probe": join(wasmDir, "probe"),
    "/clip.pcm": join(root, "crates/whisper/src/padding.pcm"),
  },
});
after(() => app.close());
app.mount("/webgpu.js", webgpuModule());
for (const [file, bytes] of randomWhisper(MODEL)) app.mount(`/model/${file}`, bytes);

/** Calls `run` in a fresh page, since a panic ends a module's life. It gets `Probe` first. */
async function withProbe(run, argument, standIns = []) {
  const page = await app.newPage();
  try {
    await page.evaluate(asScript(standIns));
    const probe = await page.evaluateHandle(async () => {
      (await import("/webgpu.js")).askForSubgroups();
      const module = await import("/probe/probe.js");
      await module.default();
      return module.Probe;
    });
    return await new Promise((resolve, reject) => {
      page
        .exposeFunction("panicked", (message) => reject(new Error(message)))
        .then(() => probe.evaluate(run, argument))
        .then(resolve, reject);
    });
  } finally {
    await page.close();
  }
}

function logits(device, quantise) {
  return withProbe(
    async (Probe, [device, quantise, tokens]) => {
      const text = async (path) => (await fetch(path)).text();
      const bytes = async (path) => (await fetch(path)).arrayBuffer();
      const logits = await (await Probe[device]()).logits(
        await text("/model/config.json"),
        await text("/model/tokenizer.json"),
        new Uint8Array(await bytes("/model/model.safetensors")),
        quantise,
        Float32Array.from(new Int16Array(await bytes("/clip.pcm")), (sample) => sample / 32768),
        Uint32Array.from(tokens),
      );
      return Array.from(logits);
    },
    [device, quantise, fixtures[MODEL].tokens],
  );
}

function assertClose(t, actual, expected, tolerance) {
  assert.equal(actual.length, expected.length);
  const error = actual.reduce((most, value, i) => Math.max(most, Math.abs(value - expected[i])), 0);
  t.diagnostic(`off by ${error.toExponential(1)} at most`);
  assert.ok(error <= tolerance, `off by ${error}, which is over ${tolerance}`);
}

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
  const [all, { indices, values }] = [await logits("webgpu", false), fixtures[MODEL].logits];
  const sampled = indices.map((index) => all[index]);
  assertClose(t, sampled, values, FROM_PYTORCH_AT_F32);
});

test("q8 logits agree with the CPU's", async (t) => {
  assertClose(t, await logits("webgpu", true), await logits("cpu", true), FROM_CPU_AT_Q8);
});
