// The library in Node: its store on disk, its inputs, and a process that exits by itself.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { speech } from "../support/index.mjs";
import { Origin } from "../support/origin.mjs";
import { randomGguf, randomLlm } from "../support/random-llm.mjs";
import { serve } from "../support/server.mjs";
import { Shell } from "../support/shell.mjs";

const WEIGHTS = "model.safetensors";
const SPOKEN = "Thank you very much for your time.";
const [REPLY] = JSON.parse(
  readFileSync(new URL("../reference/fixtures/random-llm.json", import.meta.url)),
).qwen2.replies;

async function withHost(t) {
  const [server, origin] = [await serve(), new Origin(randomLlm("qwen2"))];
  t.after(server.close);
  const url = server.mount("/model", origin.handler);
  return { server, origin, shell: new Shell(t), asked: { url, input: REPLY.input } };
}

async function reply({ loadChat }, { url, input }) {
  const model = await loadChat(url, { dtype: "f32" });
  const { text } = await model.generate(input, { maxTokens: 16 });
  return { text, note: model.info.notes.find((note) => /stor/.test(note)) };
}

test("processes share one download, and a stored model needs no server", async (t) => {
  const { origin, shell, asked } = await withHost(t);
  const replies = await Promise.all([1, 2, 3].map(() => shell.script(reply, asked)));
  assert.deepEqual([replies, origin.moved(WEIGHTS)], [Array(3).fill({ text: REPLY.text }), 1]);
  origin.always = { status: 500 };
  assert.deepEqual(await shell.script(reply, asked), { text: REPLY.text });
  const seen = await shell.script(async ({ models }, url) => {
    const before = [await models.list(), await models.has(url, { dtype: "f32" })];
    await models.delete(url);
    return [before[0].map(({ id, dtype }) => [id, dtype]), before[1], await models.list()];
  }, asked.url);
  assert.deepEqual(seen, [[[asked.url, "f32"]], true, []]);
  assert.deepEqual(readdirSync(shell.cache, { recursive: true }).sort(), ["locks", "store"]);
});

test("a killed process leaves no lock, and its download is resumed", async (t) => {
  const { origin, shell, asked } = await withHost(t);
  origin.next(WEIGHTS, { stallAt: Math.floor(0.8 * origin.files.get(WEIGHTS).length) });
  const child = shell.start(reply, asked);
  await origin.stalled();
  await new Promise((resolve) => setTimeout(resolve, 1500));
  child.kill("SIGKILL");
  await child.ended;
  assert.equal((await shell.script(reply, asked)).text, REPLY.text);
  assert.ok(origin.moved(WEIGHTS) < 1.1);
  assert.deepEqual(readdirSync(join(shell.cache, "locks")), []);
});

test("an aborted load frees its lock for the next", async (t) => {
  const { origin, shell, asked } = await withHost(t);
  origin.next(WEIGHTS, { stallAt: 1000 });
  const seen = await shell.script(async ({ loadChat }, url) => {
    const controller = new AbortController();
    const options = { signal: controller.signal, onProgress: () => controller.abort() };
    const { name } = await loadChat(url, options).catch((error) => error);
    return [name, (await loadChat(url)).info.device];
  }, asked.url);
  assert.deepEqual(seen, ["AbortError", "cpu"]);
});

test("with no usable store, a model runs from memory", async (t) => {
  const { shell, asked } = await withHost(t);
  shell.write("file", "");
  shell.env.SOTTO_CACHE = shell.path("file");
  const { text, note } = await shell.script(reply, asked);
  assert.equal(text, REPLY.text);
  assert.match(note, /runs from memory/);
});

test("many calls at once, on one signal, give no warning", async (t) => {
  const { shell, asked } = await withHost(t);
  const child = shell.start(async ({ loadChat }, { url, input }) => {
    const [model, { signal }] = [await loadChat(url, { device: "cpu" }), new AbortController()];
    const calls = Array.from({ length: 40 }, () => model.generate(input, { maxTokens: 4, signal }));
    return new Set((await Promise.all(calls)).map(({ text }) => text)).size;
  }, asked);
  assert.deepEqual(await child.ended, { code: 0, stdout: "1\n", stderr: "" });
});

test("a model may be a path, a file: URL, a Blob or Files", async (t) => {
  const shell = new Shell(t);
  shell.write("models/qwen", randomLlm("qwen2"));
  shell.write("one.gguf", randomGguf("qwen2"));
  const [texts, missing, stored] = await shell.script(async ({ loadChat, models }, input) => {
    const [fs, { pathToFileURL }] = [await import("node:fs"), await import("node:url")];
    const files = fs
      .readdirSync("models/qwen")
      .filter((name) => !name.endsWith(".gguf"))
      .map((name) => new File([fs.readFileSync(`models/qwen/${name}`)], name));
    const sources = [
      "models/qwen",
      "one.gguf",
      pathToFileURL("one.gguf"),
      await fs.openAsBlob("one.gguf"),
      files,
    ];
    const texts = [];
    for (const source of sources) {
      const model = await loadChat(source, { dtype: "f32" });
      texts.push((await model.generate(input, { maxTokens: 16 }).finally(model.dispose)).text);
    }
    return [texts, (await loadChat("./absent/").catch((error) => error)).code, await models.list()];
  }, REPLY.input);
  assert.deepEqual([texts, missing, stored], [Array(5).fill(REPLY.text), "model-not-found", []]);
});

test("audio may be a path, a URL, a Buffer, a Blob or a stream, and a call can be aborted", async (t) => {
  const [{ server, shell }, wav] = [await withHost(t), await speech(SPOKEN)];
  shell.write("talk #1.wav", readFileSync(wav));
  const seen = await shell.script(
    async ({ loadTranscriber }, [hub, url]) => {
      const [fs, path] = [await import("node:fs"), "talk #1.wav"];
      const model = await loadTranscriber(undefined, { hub });
      const bytes = fs.readFileSync(path);
      const inputs = [path, url, bytes, new Blob([bytes]), await fs.openAsBlob(path)];
      const runs = inputs.map((input) => model.transcribe(input));
      const samples = Float32Array.from(
        new Int16Array(Uint8Array.from(bytes.subarray(44)).buffer),
        (it) => it / 32768,
      );
      async function* chunks() {
        for (let at = 0; at < samples.length; at += 441) yield samples.subarray(at, at + 441);
      }
      runs.push(model.listen(chunks(), { sampleRate: bytes.readUInt32LE(24) }));
      const texts = (await Promise.all(runs)).map(({ text }) => text);
      const signal = AbortSignal.timeout(200);
      const endless = model.transcribe(
        new Float32Array(16_000 * 3600).map((_, at) => samples[at % samples.length]),
        { signal },
      );
      const failures = [
        endless,
        model.transcribe("absent.wav"),
        model.listen(),
        loadTranscriber(undefined, { device: "webgpu" }),
      ];
      const errors = await Promise.all(failures.map((run) => run.catch((error) => error)));
      // This must not wait for the rest of the hour.
      texts.push((await model.transcribe(path)).text);
      return {
        texts,
        errors: errors.map(({ name, code }) => (name === "SottoError" ? code : name)),
        threads: model.info.threads,
      };
    },
    [`${server.url}/hub`, server.mount("/talk.wav", wav)],
  );
  assert.deepEqual(seen.texts, Array(7).fill(SPOKEN));
  assert.deepEqual(seen.errors, [
    "TimeoutError",
    "invalid-audio",
    "microphone-unavailable",
    "webgpu-unavailable",
  ]);
  assert.ok(seen.threads > 1 || (await import("node:os")).availableParallelism() === 1);
});
