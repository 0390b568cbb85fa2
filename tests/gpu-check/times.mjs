// Times the kernels and whole models, on random weights of real shapes.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  ATTENTION,
  bandwidth,
  MATRICES,
  OUT_OF_CACHE,
  SINGLE_ROWS,
} from "../../benches/gpu-cases.mjs";
import { loadChat, loadTranscriber } from "../../pkg/dist/node.js";
import { writeAll } from "../support/random.mjs";
import { randomLlm } from "../support/random-llm.mjs";
import { randomWhisper } from "../support/random-whisper.mjs";
import { loadModule } from "./dawn.mjs";

const BITS = { f16: 16, q8: 9, q4: 5 };
const SMOLLM2 = {
  ...{ hidden_size: 576, intermediate_size: 1536, num_hidden_layers: 30, vocab_size: 49_152 },
  ...{ num_attention_heads: 9, num_key_value_heads: 3, head_dim: 64 },
  ...{ max_position_embeddings: 8192, tie_word_embeddings: true },
};
// Random weights never end a text, so the few target positions stand in for a short one.
const TURBO = {
  shards: 8,
  fillers: 49_300,
  config: {
    ...{ d_model: 1280, num_mel_bins: 128, encoder_layers: 32, decoder_layers: 4 },
    ...{
      encoder_attention_heads: 20,
      decoder_attention_heads: 20,
      encoder_ffn_dim: 5120,
      decoder_ffn_dim: 5120,
    },
    ...{ max_source_positions: 1500, max_target_positions: 48 },
  },
};

/** The least of three runs, after one that is not counted. */
async function leastMs(work) {
  let least = Infinity;
  for (let round = 0; round < 4; round++) {
    const start = performance.now();
    await work(round);
    if (round > 0) least = Math.min(least, performance.now() - start);
  }
  return least;
}

export async function timeKernels(isRehearsal) {
  const [bench, repeats] = [await loadModule("bench"), isRehearsal ? 1 : 50];
  await bench.open();
  const shrunk = (shape) => shape.map((n) => (isRehearsal && n > 32 ? Math.ceil(n / 16) : n));
  async function msEach(made) {
    const ms = await leastMs(() => {
      made.run(repeats);
      return bench.finish();
    });
    made.free();
    return ms / repeats;
  }
  const ceiling = await bandwidth(isRehearsal ? 1 : 200);
  const figures = { "memory, GB/s": ceiling };
  for (const [dtype, bits] of Object.entries(BITS)) {
    for (const [name, shape] of Object.entries(MATRICES)) {
      const [rows, inputs, outputs] = shrunk(shape);
      for (const tile of dtype === "f16" ? ["tall", "short"] : ["tall", "short", "packed"]) {
        bench.useTile(tile);
        const ms = await msEach(bench.linear(dtype, rows, inputs, outputs, 1));
        figures[`${name}, ${dtype}, ${tile}, GOP/s`] = (2 * rows * inputs * outputs) / ms / 1e6;
      }
    }
    for (const [name, shape] of Object.entries(SINGLE_ROWS)) {
      const [rows, inputs, outputs] = shrunk(shape);
      const copies = isRehearsal ? 1 : Math.ceil(OUT_OF_CACHE / (inputs * outputs));
      const ms = await msEach(bench.linear(dtype, rows, inputs, outputs, copies));
      figures[`${name}, ${dtype}, % of bandwidth`] =
        (100 * inputs * outputs * bits) / 8 / ms / 1e6 / ceiling;
    }
  }
  for (const [name, shape] of Object.entries(ATTENTION)) {
    figures[`attention, ${name}, µs`] =
      1000 * (await msEach(bench.attention("f16", ...shrunk(shape))));
  }
  return figures;
}

export async function timeModels(isRehearsal) {
  const [folder, options] = [
    mkdtempSync(join(tmpdir(), "sotto-models-")),
    { device: "webgpu", dtype: "q8" },
  ];
  process.env.SOTTO_CACHE = folder;
  try {
    writeAll(folder, ["chat"], () => randomLlm("llama3", isRehearsal ? {} : SMOLLM2));
    const chat = await loadChat(join(folder, "chat"), options);
    const generate = (round, maxTokens) =>
      chat.generate(`${round}${" red green blue".repeat(20)}`, { maxTokens });
    await generate(0, 8);
    const { usage, timings } = await generate(1, 128);
    await chat.dispose();

    writeAll(folder, ["speech"], () => randomWhisper(isRehearsal ? "f32" : TURBO));
    const transcriber = await loadTranscriber(join(folder, "speech"), options);
    const pcm = readFileSync(
      new URL("../../crates/models/src/whisper/padding.pcm", import.meta.url),
    );
    const clip = (seconds) =>
      Float32Array.from(
        { length: 16_000 * seconds },
        (_, at) => pcm.readInt16LE((2 * at) % pcm.length) / 32_768,
      );
    const transcribeMs = (samples) =>
      leastMs(() => transcriber.transcribe(samples, { language: "en" }));
    const long = isRehearsal ? 6 : 600;
    const [shortMs, longMs] = [await transcribeMs(clip(5)), await transcribeMs(clip(long))];
    await transcriber.dispose();
    return {
      "SmolLM2-135M's shape, prompt tokens/s":
        (1000 * (usage.promptTokens - usage.cachedTokens)) / timings.prefillMs,
      "SmolLM2-135M's shape, decode tokens/s": (1000 * usage.completionTokens) / timings.decodeMs,
      "large-v3-turbo's shape, 5 s clip, ms": shortMs,
      "large-v3-turbo's shape, long recording, times real time": (1000 * long) / longMs,
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
