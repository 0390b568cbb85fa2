// Very small models through the package: its workers, its Opus decoder, and q8 and q4 weights.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { SAMPLE } from "../support/index.mjs";
import { randomLlm } from "../support/random-llm.mjs";
import { randomWhisper } from "../support/random-whisper.mjs";
import { Shell } from "../support/shell.mjs";
import { SETUPS, sameOnArm } from "./engines.mjs";

const shell = new Shell({ after });
shell.write("whisper", randomWhisper("f32"));
shell.write("llm", randomLlm("qwen3"));
await shell.says("convert whisper whisper.gguf --dtype q8");
await shell.says("convert llm llm.gguf --dtype q4");

async function use({ loadChat, loadTranscriber }, audio) {
  const transcriber = await loadTranscriber("whisper.gguf", { threads: 1 });
  const transcript = await transcriber.transcribe(audio, { language: "en" });
  const chat = await loadChat("llm.gguf", { threads: 1 });
  const question = [{ role: "user", content: "What is the capital of France?" }];
  const reply = await chat.generate(question, { maxTokens: 16, temperature: 0 });
  return [
    { simd: transcriber.info.simd, text: transcript.text },
    { simd: chat.info.simd, text: reply.text },
  ];
}

for (const setup of SETUPS) {
  test(`random models give the same text in ${setup.engine}, with ${setup.simd}`, async (t) => {
    const texts = await sameOnArm(shell, setup, use, SAMPLE.audio);
    t.diagnostic(JSON.stringify(texts));
    for (const text of texts) assert.ok(new Set(text).size > 5, `too little to compare: ${text}`);
  });
}
