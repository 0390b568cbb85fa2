// `npm run bench`: measures the built package in headless Chromium. docs/performance.md has the
// commands and the method.

import { writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { Failure, main } from "../scripts/lib/process.mjs";
import { accuracy } from "./accuracy.mjs";
import { chat } from "./chat.mjs";
import { live } from "./live.mjs";
import { long } from "./long.mjs";
import { speed } from "./speed.mjs";

const BENCHMARKS = { speed, accuracy, live, long, chat };

const USAGE = `npm run bench -- speed|accuracy|live|long [options] AUDIO...
npm run bench -- chat [options]

AUDIO is a file, or a folder with a manifest.jsonl of { file, text, language }.

  --model ID       default openai/whisper-tiny; for chat SmolLM2-135M, or a GGUF file's path
  --dtype q8|f32   default q8
  --device D       default cpu
  --plain          the SIMD128 module, as on Safari
  --options JSON   for each call, such as {"language":"en"}
  --runs N         speed, chat: timed runs; default 5
  --peer FILE      speed, chat: a peer's JSON for the same work, to give ratios
  --gain DB        changes the audio's level
  --minutes N      live, long: repeats the audio to this length
  --json FILE      also writes every figure and transcript there`;

/**
 * @typedef {object} Settings
 * @property {string[]} audio
 * @property {string} model
 * @property {string} dtype
 * @property {string} device
 * @property {boolean} plain
 * @property {object} options
 * @property {number} runs
 * @property {number} gain
 * @property {number} [minutes]
 * @property {string} [peer]
 * @property {number} [contextLength]
 */

await main(async (args) => {
  const text = (/** @type {string=} */ fallback) => ({ type: "string", default: fallback });
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      model: text(),
      dtype: text("q8"),
      device: text("cpu"),
      plain: { type: "boolean", default: false },
      options: text("{}"),
      runs: text("5"),
      gain: text("0"),
      minutes: text(),
      peer: text(),
      json: text(),
    },
  });
  const [name, ...audio] = positionals;
  if (!Object.hasOwn(BENCHMARKS, name) || (audio.length === 0) !== (name === "chat"))
    throw new Failure(USAGE);
  const { table, details } = await BENCHMARKS[name]({
    ...values,
    model:
      values.model ??
      (name === "chat" ? "HuggingFaceTB/SmolLM2-135M-Instruct" : "openai/whisper-tiny"),
    audio,
    options: JSON.parse(values.options),
    runs: Number(values.runs),
    gain: Number(values.gain),
    minutes: values.minutes && Number(values.minutes),
  });
  console.table(table);
  if (values.json) await writeFile(values.json, JSON.stringify({ table, details }, null, 1));
});
