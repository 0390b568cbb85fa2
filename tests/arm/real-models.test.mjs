// A real transcription and a real reply. The models are converted first, outside the emulator.

import assert from "node:assert/strict";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { cacheModelFile, SAMPLE, words } from "../support/index.mjs";
import { Shell } from "../support/shell.mjs";
import { SETUPS, sameOnArm } from "./engines.mjs";

const FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"];
const MODELS = [
  ["whisper.gguf", "openai/whisper-tiny", FILES],
  ["llm.gguf", "HuggingFaceTB/SmolLM2-135M-Instruct", [...FILES, "tokenizer_config.json"]],
];

const shell = new Shell({ after });
for (const [output, id, files] of MODELS) {
  const [config] = await Promise.all(files.map((file) => cacheModelFile(id, file)));
  await shell.says(["convert", dirname(config), output]);
}

async function use({ loadChat, loadTranscriber }, audio) {
  const transcriber = await loadTranscriber("whisper.gguf", { threads: 1 });
  const transcript = await transcriber.transcribe(audio);
  const chat = await loadChat("llm.gguf", { threads: 1 });
  const question = [{ role: "user", content: "What is the capital of France?" }];
  const reply = await chat.generate(question, { maxTokens: 7, temperature: 0 });
  return [
    { simd: transcriber.info.simd, language: transcript.language, text: transcript.text },
    { simd: chat.info.simd, text: reply.text },
  ];
}

for (const setup of [...SETUPS, { engine: "JavaScriptCore", simd: "relaxed" }]) {
  test(`real models give the same text in ${setup.engine}, with ${setup.simd}`, async (t) => {
    const [transcript, reply] = await sameOnArm(shell, setup, use, SAMPLE.audio);
    t.diagnostic(JSON.stringify([transcript, reply]));
    assert.deepEqual(words(transcript), SAMPLE.words);
    assert.match(reply, /Paris/);
  });
}
