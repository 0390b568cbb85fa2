// `sotto/openai` under the real `openai` package and Vercel's AI SDK.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { deflateSync } from "node:zlib";
import { runTool } from "../../scripts/lib/process.mjs";
import { installClients } from "../support/clients.mjs";
import { launch, SAMPLE, words } from "../support/index.mjs";

const PACKAGES = ["openai@7.82.1", "ai@7.1.5", "@ai-sdk/openai@4.0.133", "zod@4.6.7"];
const audio = new Uint8Array(readFileSync(SAMPLE.audio));

const { dir, remove, importIn } = await installClients("openai.mjs", PACKAGES);
process.env.SOTTO_CACHE = join(dir, "cache");
const app = await launch();
const kit = await import(pathToFileURL(join(dir, "openai.mjs")));
const { QUESTION, WEATHER } = kit;
const local = kit.connect(`${app.url}/hub`);
const { client, models } = local;

after(async () => {
  await app.close();
  remove();
});

const upload = (more) => ({ model: "whisper-1", file: createReadStream(SAMPLE.audio), ...more });
const transcribe = (more) => client.audio.transcriptions.create(upload(more));
const complete = (more, options) =>
  client.chat.completions.create(
    { model: "gpt-4o", messages: QUESTION, max_tokens: 7, temperature: 0, ...more },
    options,
  );
const speak = (more) =>
  client.audio.speech.create({ model: "tts-1", voice: "alloy", input: "Good morning.", ...more });
const embed = (more) => client.embeddings.create({ model: "small", input: "Hello", ...more });

async function collect(stream) {
  const items = [];
  for await (const item of await stream) items.push(item);
  return items;
}

/** Responses, each with the type of the `openai` package that it must have. */
const shapes = [];
const shaped = (type, value) => shapes.push([type, JSON.stringify(value)]) && value;

test("both clients work in a page and in Node, and ask the network for nothing else", async () => {
  const requests = [];
  app.page.context().on("request", (request) => requests.push(request.url()));
  const inPage = (await importIn(app)).evaluate(
    (kit, audio) => kit.useClients(kit.connect("/hub"), audio),
    audio,
  );
  for (const seen of await Promise.all([inPage, kit.useClients(local, audio)])) {
    assert.deepEqual([words(seen.text), words(seen.heard)], [SAMPLE.words, SAMPLE.words]);
    assert.ok(seen.parts.filter(Boolean).length > 1);
    assert.equal(seen.parts.join(""), "The capital of France is Paris.");
    assert.equal(seen.streamed, "The capital of France is Paris.");
    assert.deepEqual(seen.calls, [{ city: "Oslo" }]);
    assert.match(seen.told, /17/);
    assert.deepEqual(seen.output, { capital: "Paris" });
    const [vector] = await (await models.embedder()).embed([seen.text]);
    assert.equal(seen.vector.length, 384);
    assert.ok(seen.vector.every((value, at) => Math.abs(value - vector[at]) < 1e-2));
  }
  const others = requests.filter(
    (url) => !/^(blob:|http:\/\/127.0.0.1:\d+\/(app|hub)\/)/.test(url),
  );
  assert.deepEqual([others, app.errors], [[], []]);
  await app.page.close();
});

test("a transcription comes in each format", async () => {
  const { text, usage } = shaped("Audio.Transcription", await transcribe({ language: "en" }));
  assert.equal(await transcribe({ response_format: "text" }), `${text}\n`);
  assert.match(await transcribe({ response_format: "srt" }), /^1\n00:00:0\d,\d{3} --> /);
  assert.match(await transcribe({ response_format: "vtt" }), /^WEBVTT\n\n00:00:0\d\.\d{3} --> /);

  const { task, ...verbose } = await transcribe({
    response_format: "verbose_json",
    timestamp_granularities: ["word", "segment"],
  });
  shaped("Audio.TranscriptionVerbose", verbose);
  assert.deepEqual([task, verbose.language], ["transcribe", "english"]);
  assert.equal(usage.seconds, Math.ceil(verbose.duration));
  assert.equal(verbose.segments.map(({ text }) => text).join(""), ` ${text}`);
  assert.deepEqual(
    verbose.words.map(({ word }) => word.toLowerCase()),
    SAMPLE.words,
  );
  const [{ avg_logprob, compression_ratio, text: first }] = verbose.segments;
  assert.ok(avg_logprob < 0 && avg_logprob > -1);
  assert.equal(compression_ratio, first.trim().length / deflateSync(first.trim()).length);

  const events = shaped(
    "Audio.TranscriptionStreamEvent[]",
    await collect(transcribe({ stream: true })),
  );
  assert.deepEqual(events.at(-1), { type: "transcript.text.done", text });
  assert.equal(events.map(({ delta = "" }) => delta).join(""), text);

  const translation = shaped("Audio.Translation", await client.audio.translations.create(upload()));
  assert.match(translation.text, /computer/);
});

test("a completion has its choices, finish reasons and usage, whole or streamed", async () => {
  const whole = shaped("ChatCompletion", await complete({ max_tokens: 3, n: 2 }));
  assert.deepEqual(
    whole.choices.map((it) => [it.index, it.message.content, it.finish_reason]),
    [0, 1].map((index) => [index, "The capital of", "length"]),
  );
  const prompt = await (await models.chat()).countTokens(QUESTION);
  assert.deepEqual([whole.usage.prompt_tokens, whole.usage.total_tokens], [prompt, prompt + 6]);

  const content = [{ type: "text", text: QUESTION[0].content }];
  const streaming = { stream: true, stream_options: { include_usage: true }, stop: " of" };
  const chunks = await collect(complete({ ...streaming, messages: [{ role: "user", content }] }));
  shaped("ChatCompletionChunk[]", chunks);
  const { choices, usage } = chunks.pop();
  assert.deepEqual([choices, usage.prompt_tokens], [[], prompt]);
  assert.equal(chunks[0].choices[0].delta.role, "assistant");
  assert.equal(chunks.map((it) => it.choices[0].delta.content ?? "").join(""), "The capital");
  assert.equal(chunks.at(-1).choices[0].finish_reason, "stop");
});

test("a named tool is called, and JSON mode gives an object", async () => {
  const tools = [{ name: "get_time" }, WEATHER].map((it) => ({ type: "function", function: it }));
  const tool_choice = { type: "function", function: { name: "get_weather" } };
  const ask = {
    model: "gpt-4o",
    messages: [{ role: "user", content: "Rome" }],
    tools,
    tool_choice,
  };
  const whole = shaped("ChatCompletion", await client.chat.completions.create(ask));
  const stream = client.chat.completions.stream(ask);
  stream.on("chunk", (chunk) => shaped("ChatCompletionChunk", chunk));
  for (const { choices } of [whole, await stream.finalChatCompletion()]) {
    const [{ message, finish_reason }] = choices;
    const [{ function: called }] = message.tool_calls;
    assert.deepEqual(
      [finish_reason, message.content, called.name, JSON.parse(called.arguments)],
      ["tool_calls", null, "get_weather", { city: "Rome" }],
    );
  }
  const { choices } = await complete({
    messages: [{ role: "user", content: 'Repeat this JSON: {"city": "Oslo"}' }],
    response_format: { type: "json_object" },
    max_tokens: 40,
  });
  assert.deepEqual(JSON.parse(choices[0].message.content), { city: "Oslo" });
});

test("speech is WAV or PCM at 24 kHz, and says its input", async () => {
  const wav = Buffer.from(await (await speak()).arrayBuffer());
  const entries = ["-show_entries", "stream=codec_name,sample_rate,channels", "-of", "csv=p=0"];
  const probed = execFileSync("ffprobe", ["-v", "error", ...entries, "-"], { input: wav });
  assert.equal(`${probed}`.trim(), "pcm_s16le,24000,1");
  const heard = await transcribe({ file: new File([wav], "speech.wav") });
  assert.deepEqual(words(heard.text), ["good", "morning"]);

  const pcm = new Int16Array(await (await speak({ response_format: "pcm" })).arrayBuffer());
  const { samples, sampleRate } = await (await models.voice()).synthesize("Good morning.");
  assert.ok(Math.abs(pcm.length / 24_000 - samples.length / sampleRate) < 0.01);
});

test("embeddings come as numbers too, and the models are listed", async () => {
  const input = ["Hello", "Hello there"];
  const floats = shaped(
    "CreateEmbeddingResponse",
    await embed({ input, encoding_format: "float" }),
  );
  assert.deepEqual((await embed({ input, dimensions: 384 })).data, floats.data);
  // Each text has [CLS] and [SEP].
  assert.equal(floats.usage.total_tokens, 7);
  const listed = shaped("Model[]", await collect(client.models.list()));
  assert.equal(listed.length, 4);
  assert.deepEqual(await client.models.retrieve("sotto-chat"), listed[1]);
});

test("what cannot be honoured is refused by name, with OpenAI's status", async () => {
  const image = { type: "image_url", image_url: { url: "data:," } };
  const json_schema = { name: "list", schema: { type: "array", uniqueItems: true } };
  const long = [{ role: "user", content: "word ".repeat(9000) }];
  const refusals = [
    [complete, { logit_bias: { 1: 5 } }, "logit_bias", "unsupported_parameter"],
    [complete, { frequency_penalty: 1 }, "frequency_penalty", "unsupported_parameter"],
    [complete, { logprobs: true }, "logprobs", "unsupported_parameter"],
    [complete, { maxTokens: 1 }, "maxTokens", "unknown_parameter"],
    [complete, { temperature: 3 }, "temperature", "invalid_value"],
    [complete, { messages: undefined }, "messages", "missing_required_parameter"],
    [
      complete,
      { messages: [{ role: "user", content: [image] }] },
      "messages[0].content[0].image_url",
      "unsupported_parameter",
    ],
    [complete, { tool_choice: "required" }, "tool_choice", "invalid_value"],
    [
      complete,
      { response_format: { type: "json_schema", json_schema } },
      "response_format",
      "invalid_json_schema",
    ],
    [complete, { messages: long, stream: true }, "messages", "context_length_exceeded"],
    [transcribe, { response_format: "diarized_json" }, "response_format", "unsupported_parameter"],
    [transcribe, { temperature: 0.5 }, "temperature", "unsupported_parameter"],
    [transcribe, { language: "xx" }, "language", "invalid_language_format"],
    [transcribe, { file: new File(["no audio at all"], "a.mp3") }, "file", "invalid_value"],
    [embed, { dimensions: 8 }, "dimensions", "unsupported_parameter"],
    [embed, { input: [[1, 2]] }, "input", "unsupported_parameter"],
    [embed, { input: "word ".repeat(300) }, "input", "context_length_exceeded"],
    [speak, { response_format: "mp3" }, "response_format", "unsupported_parameter"],
    [speak, { instructions: "Whisper." }, "instructions", "unsupported_parameter"],
    [speak, { input: "" }, "input", "invalid_value"],
  ];
  for (const [call, params, param, code] of refusals) {
    await assert.rejects(call(params), { status: 400, type: "invalid_request_error", param, code });
  }
  await complete({ max_tokens: 1, frequency_penalty: 0, logprobs: false, user: "a", top_p: null });
  await assert.rejects(client.responses.create({ input: "Hello" }), { status: 404 });
  const bare = client.withOptions({ fetch: local.createFetch({}) });
  await assert.rejects(bare.embeddings.create({ input: "a" }), {
    status: 404,
    code: "model_not_found",
  });
  const broken = await local.fetch(
    new Request(`${app.url}/embeddings`, { method: "POST", body: "{" }),
  );
  assert.deepEqual([broken.status, (await broken.json()).error.code], [400, "invalid_json"]);
});

test("an abort, or a body that is cancelled, ends the model's work", async () => {
  const [chat, runs] = [await models.chat(), []];
  const generate = (...call) => runs[runs.push(chat.generate(...call)) - 1];
  const fetch = local.createFetch({ chat: { ...chat, generate } });
  const messages = [{ role: "user", content: "Write a long story." }];
  const init = { method: "POST", body: JSON.stringify({ messages, stream: true }) };
  await (await fetch("/chat/completions", init)).body.cancel();
  const controller = new AbortController();
  const response = await fetch("/chat/completions", { ...init, signal: controller.signal });
  controller.abort();
  for (const ended of [response.text(), ...runs])
    await assert.rejects(ended, { name: "AbortError" });

  const loading = local.createFetch({ chat: new Promise(() => {}) });
  const late = new AbortController();
  const waiting = loading("/chat/completions", { ...init, signal: late.signal });
  late.abort();
  await assert.rejects(waiting, { name: "AbortError" });
});

test("the responses have the types that the openai package declares", async () => {
  assert.ok(shapes.length >= 12);
  const lines = [
    'import OpenAI from "openai";',
    'import { createFetch } from "sotto/openai";',
    "new OpenAI({ fetch: createFetch({}) });",
    ...shapes.map(([type, json]) => `(${json}) satisfies OpenAI.${type};`),
  ];
  writeFileSync(join(dir, "shapes.ts"), lines.join("\n"));
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", skipLibCheck: true };
  writeFileSync(
    join(dir, "tsconfig.json"),
    JSON.stringify({ compilerOptions, files: ["shapes.ts"] }),
  );
  await assert.doesNotReject(runTool("tsc", ["--project", dir]));
});
