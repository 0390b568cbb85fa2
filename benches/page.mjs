// The part of the benchmarks that runs in the page.

import { loadChat, loadTranscriber } from "/sotto/index.js";

const RATE = 16_000;
const CHUNK = RATE / 50;

/** @type {import("../pkg/src/index.js").Transcriber} */
let transcriber;
/** @type {import("../pkg/src/index.js").Chat} */
let chat;

/** @type {(url: string) => Promise<Response>} */
const get = (url) => fetch(url, { cache: "no-store" });
/** @type {(url: string) => Promise<Float32Array>} */
const samplesAt = async (url) => new Float32Array(await (await get(url)).arrayBuffer());

/**
 * Options with a `contextLength` are for a language model.
 * @type {(model: string, options: object) => Promise<number>}
 */
export async function load(model, options) {
  const start = performance.now();
  if (options.contextLength) chat = await loadChat(model, options);
  else transcriber = await loadTranscriber(model, options);
  return performance.now() - start;
}

/** @type {(audio: Blob | Float32Array, options: object) => Promise<object>} */
async function timed(audio, options) {
  const start = performance.now();
  const { text, language, duration } = await transcriber.transcribe(audio, options);
  const ms = performance.now() - start;
  return { text, language, duration, ms, memoryBytes: (await transcriber.stats()).memoryBytes };
}

/** @type {(url: string, options: object) => Promise<object>} */
export const transcribeSamples = async (url, options) => timed(await samplesAt(url), options);

/** @type {(url: string, options: object) => Promise<object>} */
export const transcribeFile = async (url, options) => timed(await (await get(url)).blob(), options);

/**
 * Plays samples, `times` over, at the pace of speech, then a second and a half of silence.
 * Each update's `at` is the second of the audio at which it arrived.
 * @type {(url: string, options: object, more: { times: number }) => Promise<object>}
 */
export async function listen(url, options, { times }) {
  const samples = await samplesAt(url);
  const start = performance.now();
  async function* play() {
    for (let at = 0; at < times * samples.length + 1.5 * RATE; at += CHUNK) {
      const sample = (_, i) =>
        at + i < times * samples.length ? samples[(at + i) % samples.length] : 0;
      const due = start + (1000 * (at + CHUNK)) / RATE;
      await new Promise((resolve) => setTimeout(resolve, Math.ceil(due - performance.now())));
      yield Float32Array.from({ length: CHUNK }, sample);
    }
  }
  const run = transcriber.listen(play(), { ...options, wordTimestamps: true });
  const [updates, memory] = [[], []];
  for await (const { id, text, stable, isFinal, start: from, end, words } of run) {
    const at = (performance.now() - start) / 1000;
    const unstable = words[stable.match(/\S+/g)?.length ?? 0];
    updates.push({ id, text, stable, isFinal, start: from, end, at, oldest: unstable?.end ?? at });
    if (isFinal) transcriber.stats().then(({ memoryBytes }) => memory.push(memoryBytes));
  }
  const { text, language } = await run;
  return { text, language, updates, memory };
}

/**
 * Continues a list, which a model does not end. Each `run` starts differently, so nothing is cached.
 * The first new token comes with the prompt, so `tokens` more are timed as decoding.
 * @type {(run: number, sizes: { promptTokens: number, tokens: number }) => Promise<object>}
 */
export async function generate(run, { promptTokens, tokens }) {
  const words = Array.from(
    { length: promptTokens - 1 },
    (_, i) => [" red", " green", " blue"][i % 3],
  );
  const prompt = String.fromCharCode(65 + run) + words.join("");
  const reply = await chat.generate(prompt, { maxTokens: tokens + 1, temperature: 0 });
  const expected = { promptTokens, cachedTokens: 0, completionTokens: tokens + 1 };
  if (Object.entries(expected).some(([name, count]) => reply.usage[name] !== count)) {
    throw new Error(`The run is not the one to be timed: ${JSON.stringify(reply.usage)}`);
  }
  return { ...reply, memoryBytes: (await chat.stats()).memoryBytes };
}
