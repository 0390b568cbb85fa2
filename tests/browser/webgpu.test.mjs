// WebGPU through the public API. The software adapter is slow, so the models are tiny and random.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { distDir, root } from "../../scripts/lib/paths.mjs";
import {
  bindingLimit,
  changedShader,
  hardware,
  inWorkers,
  noFeatures,
  skippedLaunches,
  slowReads,
} from "../support/adapters.mjs";
import { launch, WEBGPU } from "../support/index.mjs";
import { RANDOM_MODELS, randomWhisper } from "../support/random-whisper.mjs";

// How far a word's probability may be from the CPU's. At q8 the two round activations differently,
// and these models magnify that with a final gain of 10.
const TOLERANCE = { f32: 1e-4, q8: 0.1 };

// The same samples on every machine, since a random model has near ties.
const mounts = { "/clip.pcm": join(root, "crates/models/src/whisper/padding.pcm") };
const app = await launch({ flags: WEBGPU, mounts });
after(() => app.close());
afterEach(() => {
  app.mount("/sotto/worker.js", join(distDir, "worker.js"));
  assert.deepEqual(app.errors.splice(0), []);
});
for (const name of Object.keys(RANDOM_MODELS)) {
  for (const [file, bytes] of randomWhisper(name)) app.mount(`/${name}/${file}`, bytes);
}

/** Loads a model in a fresh page and transcribes the clip. A failure is returned. */
async function transcribe(name, options) {
  const [page, earlier] = [await app.newPage(), app.requests.length];
  const result = await page.evaluate(
    async ([name, options]) => {
      const { loadTranscriber } = await import("/sotto/index.js");
      const pcm = new Int16Array(await (await fetch("/clip.pcm")).arrayBuffer());
      const clip = Float32Array.from(pcm, (sample) => sample / 32768);
      let model;
      try {
        model = await loadTranscriber(`/${name}/`, options);
        const settings = { vad: false, wordTimestamps: true };
        const { text, segments } = await model.transcribe(clip, settings);
        return { info: model.info, text, words: segments.flatMap(({ words }) => words) };
      } catch ({ code, message }) {
        return { info: model?.info, code, message };
      }
    },
    [name, options],
  );
  await page.close();
  const fetched = app.requests.slice(earlier).map(({ path }) => path);
  return { ...result, modules: fetched.filter((path) => /\/(webgpu|cpu)[^/]*$/.test(path)) };
}

/** The words that the CPU gives, and those that WebGPU gives. */
async function onBothDevices(name, dtype) {
  const cpu = await transcribe(name, { device: "cpu", dtype });
  const gpu = await transcribe(name, { device: "webgpu", dtype });
  assert.deepEqual([cpu.message, gpu.message], [undefined, undefined]);
  assert.deepEqual([cpu.info.device, gpu.info.device, gpu.info.dtype], ["cpu", "webgpu", dtype]);
  return [cpu.words, gpu.words];
}

function assertProbabilities(t, gpu, cpu, tolerance) {
  assert.ok(new Set(cpu.map(({ text }) => text)).size >= 5, "too few words to compare");
  const errors = cpu.map((word, index) => Math.abs(word.probability - gpu[index].probability));
  t.diagnostic(`${errors.length} words, off by ${Math.max(...errors).toExponential(1)} at most`);
  assert.ok(Math.max(...errors) <= tolerance, `${errors}`);
}

for (const name of ["sharded", "f16", "bf16"]) {
  test(`at f32, WebGPU gives the CPU's words and times for the ${name} checkpoint`, async (t) => {
    const [cpu, gpu] = await onBothDevices(name, "f32");
    const timed = (words) => words.map(({ text, start, end }) => [text, start, end]);
    assert.deepEqual(timed(gpu), timed(cpu));
    assertProbabilities(t, gpu, cpu, TOLERANCE.f32);
  });
}

test("at q8, WebGPU gives nearly the CPU's probabilities, and its words up to a tie", async (t) => {
  const [cpu, gpu] = await onBothDevices("f32", "q8");
  // After a tie that falls the other way, the two continue different texts.
  const fork = cpu.findIndex((word, index) => word.text !== gpu[index]?.text);
  assertProbabilities(t, gpu, fork < 0 ? cpu : cpu.slice(0, fork + 1), TOLERANCE.q8);
  if (fork < 0) return assert.equal(gpu.length, cpu.length);
  const tied = [cpu[fork].probability, gpu[fork].probability];
  t.diagnostic(`word ${fork} differs, at probabilities of ${tied.join(" and ")}`);
  assert.ok(Math.max(...tied) <= 0.5 + TOLERANCE.q8, "a word that was sure differs");
});

test("auto refuses a software adapter, says why, and does not fetch the WebGPU module", async () => {
  const { info, modules } = await transcribe("f32", {});
  assert.equal(info.device, "cpu");
  assert.match(info.notes.join(" "), /adapter is a software one/);
  assert.deepEqual(modules.toSorted(), ["/sotto/cpu-relaxed.js", "/sotto/cpu-relaxed.wasm"]);
});

test("auto takes a hardware adapter, and fetches no CPU module", async () => {
  await inWorkers(app, hardware);
  const { info, modules, message } = await transcribe("f32", {});
  assert.deepEqual([message, info.device, info.notes], [undefined, "webgpu", []]);
  assert.deepEqual(modules.toSorted(), ["/sotto/webgpu.js", "/sotto/webgpu.wasm"]);
});

test("asking for the CPU does not fetch the WebGPU module, whatever the adapter", async () => {
  await inWorkers(app, hardware);
  const { modules } = await transcribe("f32", { device: "cpu" });
  assert.deepEqual(modules.toSorted(), ["/sotto/cpu-relaxed.js", "/sotto/cpu-relaxed.wasm"]);
});

test("auto leaves a small model to the CPU where reads are slow, unless it is told", async () => {
  await inWorkers(app, hardware, [slowReads, 100]);
  const { info, modules } = await transcribe("f32", {});
  assert.match(info.notes[0], /^The CPU is used because each result from WebGPU takes .* ms/);
  assert.deepEqual(modules.toSorted(), ["/sotto/cpu-relaxed.js", "/sotto/cpu-relaxed.wasm"]);
  assert.equal((await transcribe("f32", { device: "webgpu" })).info.device, "webgpu");
});

test("with no optional feature, and tensors split, the words are the same", async () => {
  const settings = { device: "webgpu", dtype: "f16" };
  const whole = await transcribe("bf16", settings);
  await inWorkers(app, noFeatures, [bindingLimit, 8192]);
  const split = await transcribe("bf16", settings);
  assert.deepEqual([split.message, split.text], [undefined, whole.text]);
});

const FAULTY = {
  "a rejected shader": [[changedShader, "fn gelu", "nonsense"], /refused some work.*WGSL/],
  "a wrong product": [[changedShader, "+ square[3]", "- square[3]"], /of the matmul/],
  "a wrong packed product": [[changedShader, "[7], late.w", "[7], late.z"], /of the matmul/],
  "a wrong subgroup sum": [[changedShader, "subgroupAdd", "subgroupMin"], /wrong answer/],
  "skipped attention": [[skippedLaunches, "AttentionTile"], /self-check of attention/],
  "a skipped choice": [[skippedLaunches, "Choose"], /of the choice of tokens/],
};

for (const [name, [standIn, cause]] of Object.entries(FAULTY)) {
  test(`${name} fails a load on WebGPU, and sends auto to the CPU with a note`, async () => {
    const expected = await transcribe("f32", { device: "cpu" });
    await inWorkers(app, hardware, standIn);
    const forced = await transcribe("f32", { device: "webgpu" });
    assert.deepEqual([forced.info, forced.code], [undefined, "device-failed"], forced.message);
    assert.match(forced.message, cause);
    assert.match(forced.message, /device: "cpu"/);
    const { info, text, message } = await transcribe("f32", {});
    assert.deepEqual([message, info?.device, text], [undefined, "cpu", expected.text]);
    assert.match(info.notes[0], /^The CPU is used because WebGPU failed/);
    assert.match(info.notes[0], cause);
  });
}
