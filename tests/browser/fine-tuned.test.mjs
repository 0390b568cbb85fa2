// Whisper checkpoints as people publish them after fine-tuning.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { cacheModelFile, speech } from "../support/index.mjs";
import { assertCoded, assertSays, SHORT, withTranscriber } from "../support/transcriber.mjs";

const original = (name) => cacheModelFile("openai/whisper-tiny", name);
const settings = async (name) => JSON.parse(await readFile(await original(name), "utf8"));
const [config, generation] = await Promise.all(
  ["config.json", "generation_config.json"].map(settings),
);
const OLD_TOKENIZER = ["vocab.json", "merges.txt", "added_tokens.json"];
const [DUTCH, TRANSLATE] = [generation.lang_to_id["<|nl|>"], generation.task_to_id.translate];

const { app, inPage } = await withTranscriber({ load: false });
app.mount("/german.wav", await speech("Guten Morgen. Ich habe eine Frage.", { voice: "de" }));

let folders = 0;
/** Serves some of whisper-tiny's files, and `own` ones. An object is served as JSON. */
async function publish(names, own) {
  const path = `/tuned-${folders++}`;
  for (const name of names) app.mount(`${path}/${name}`, await original(name));
  for (const [name, content] of Object.entries(own ?? {})) {
    app.mount(
      `${path}/${name}`,
      Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content)),
    );
  }
  return `${path}/`;
}

const configured = (own) =>
  publish(["tokenizer.json", "model.safetensors"], { "config.json": config, ...own });

/** Loads the model once, and makes each call with it. */
const transcripts = (source, ...calls) =>
  inPage(
    async ({ loadTranscriber }, [source, calls]) => {
      const model = await loadTranscriber(source, { device: "cpu" });
      return Promise.all(calls.map((call) => model.transcribe(...call))).finally(model.dispose);
    },
    [source, calls],
  );

test("vocab.json and merges.txt stand for tokenizer.json, in the store too", async () => {
  const name = app.mount("/name.wav", await speech("My name is Kathryn."));
  const source = await publish([
    "config.json",
    "generation_config.json",
    "model.safetensors",
    ...OLD_TOKENIZER,
  ]);
  const [prompted] = await transcripts(source, [name, { prompt: "Kathryn" }]);
  assertSays(prompted, "My name is Kathryn");
  const requests = app.requests.length;
  assertSays((await transcripts(source, ["/short.wav"]))[0], SHORT);
  assert.ok(!app.requests.slice(requests).some(({ path }) => path.startsWith(source)));
});

test("the least that a checkpoint can hold loads, and detects the language", async () => {
  const source = await publish(["config.json", "model.safetensors", "vocab.json", "merges.txt"]);
  const [{ text, language }] = await transcripts(source, ["/german.wav"]);
  assert.match(text, /guten morgen/i);
  assert.equal(language, "de");
});

test("the configured language and task are obeyed, unless a call gives its own", async () => {
  const own = { ...generation, language: "dutch", task: "translate" };
  const [plain, transcribed, detected, asked] = await transcripts(
    await configured({ "generation_config.json": own }),
    ["/german.wav"],
    ["/german.wav", { language: "de", task: "transcribe" }],
    ["/german.wav", { language: "auto" }],
    ["/german.wav", { language: "nl", task: "translate" }],
  );
  assert.deepEqual(plain, asked);
  assert.match(transcribed.text, /guten morgen/i);
  assert.match(detected.text, /good morning/i);
  assert.deepEqual([plain.language, detected.language], ["nl", "de"]);
});

test("the older ways to configure them are obeyed too", async () => {
  const forced = (language, task) => ({
    forced_decoder_ids: [
      [1, language],
      [2, task],
    ],
  });
  const unforced = { ...generation, forced_decoder_ids: null };
  for (const [own, language, said] of [
    [{ "generation_config.json": { ...generation, language: "<|nl|>" } }, "nl", /./],
    [
      { "generation_config.json": { ...generation, ...forced(null, TRANSLATE) } },
      "de",
      /good morning/i,
    ],
    [
      { "generation_config.json": unforced, "config.json": { ...config, ...forced(DUTCH, null) } },
      "nl",
      /./,
    ],
  ]) {
    const [transcript] = await transcripts(await configured(own), ["/german.wav"]);
    assert.equal(transcript.language, language);
    assert.match(transcript.text, said);
  }
});

test("weights in PyTorch's format alone get an error that says so", async () => {
  const weights = Buffer.from("PK\x03\x04 and so on");
  const source = await publish(["config.json", ...OLD_TOKENIZER], { "pytorch_model.bin": weights });
  const [folder, picked, file] = await inPage(
    async ({ loadTranscriber, blobOf, failureOf }, source) => {
      const pick = async (name) => new File([await blobOf(source + name)], name);
      const files = await Promise.all(
        ["config.json", "vocab.json", "merges.txt", "pytorch_model.bin"].map(pick),
      );
      return Promise.all([source, files, files.at(-1)].map((it) => failureOf(loadTranscriber(it))));
    },
    source,
  );
  for (const failure of [folder, picked]) {
    assertCoded(failure, "model-not-found", /only pytorch_model\.bin.*save_pretrained/);
  }
  assertCoded(file, "invalid-model", /pytorch_model\.bin.*in PyTorch's format.*safetensors/);
});
