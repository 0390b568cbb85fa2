// The package in Node, on WebGPU.

import assert from "node:assert/strict";
import { test } from "node:test";
import { lavapipe } from "../../scripts/lib/vulkan.mjs";
import { randomLlm } from "../support/random-llm.mjs";
import { serve } from "../support/server.mjs";
import { Shell } from "../support/shell.mjs";

async function withModel(t) {
  const shell = new Shell(t);
  // Mesa keeps compiled shaders under the home folder.
  Object.assign(shell.env, await lavapipe(), { HOME: process.env.HOME });
  shell.write("llm", randomLlm("qwen3"));
  return shell;
}

test("WebGPU gives the CPU's text, and the script exits by itself", async (t) => {
  const [auto, gpu] = await (await withModel(t)).script(async ({ loadChat }) => {
    const reply = async (device) => {
      const model = await loadChat("./llm", { device, dtype: "f32" });
      // Long enough for attention to split its keys.
      const { text } = await model.generate("red green blue ".repeat(30), { maxTokens: 20 });
      return { text, ...model.info };
    };
    return Promise.all(["auto", "webgpu"].map(reply));
  });
  assert.deepEqual([auto.device, gpu.device, gpu.text], ["cpu", "webgpu", auto.text]);
  assert.match(auto.notes[0], /software/);
});

test("a dispose, an abort or an exit in the middle of the GPU's work does not crash", async (t) => {
  const codes = await (await withModel(t)).script(async ({ loadChat }) => {
    const options = { device: "webgpu", dtype: "f32" };
    const abort = new AbortController();
    const onProgress = ({ phase }) => phase === "warmup" && abort.abort({ code: "aborted" });
    const codes = [
      await loadChat("./llm", { ...options, onProgress, signal: abort.signal }).catch(
        ({ code }) => code,
      ),
    ];
    const models = await Promise.all([loadChat("./llm", options), loadChat("./llm", options)]);
    const runs = models.map((model) => model.generate("Hi", { maxTokens: 400 }));
    await Promise.all(runs.map((run) => run[Symbol.asyncIterator]().next()));
    await models[0].dispose();
    codes.push(
      await runs[0].then(
        () => "ended",
        ({ code }) => code,
      ),
    );
    setImmediate(() => process.exit());
    return codes;
  });
  assert.deepEqual(codes, ["aborted", "disposed"]);
});

test("a model that has looked at Dawn and runs on threads frees its lock when its load is aborted", async (t) => {
  const shell = await withModel(t);
  const origin = await serve({ mounts: { "/llm": shell.path("llm") } });
  t.after(() => origin.close());
  const codes = await shell.script(async ({ loadChat }, url) => {
    const codes = [];
    for (let delay = 0; delay < 6; delay++) {
      const abort = new AbortController();
      const onProgress = ({ phase }) =>
        phase === "warmup" && setTimeout(() => abort.abort(), delay);
      const loading = loadChat(url, { threads: 2, onProgress, signal: abort.signal });
      await loading.then(
        (model) => model.dispose(),
        ({ name }) => codes.push(name),
      );
    }
    return [...new Set(codes), (await loadChat(url)).info.device];
  }, `${origin.url}/llm/`);
  assert.deepEqual(codes, ["AbortError", "cpu"]);
});
