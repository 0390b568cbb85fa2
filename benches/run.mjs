// `npm run bench`: measures the built package in headless Chromium. docs/performance.md has the
// commands and the method.

import { writeFile } from "node:fs/promises";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { Failure, main, runScript } from "../scripts/lib/process.mjs";
import { accuracy } from "./accuracy.mjs";
import { app } from "./app.mjs";
import { arm } from "./arm.mjs";
import { batching } from "./batching.mjs";
import { chart } from "./chart.mjs";
import { chat, sizes } from "./chat.mjs";
import { gpu } from "./gpu.mjs";
import { kernels } from "./kernels.mjs";
import { live } from "./live.mjs";
import { load } from "./load.mjs";
import { long } from "./long.mjs";
import { models } from "./models.mjs";
import { readPeer } from "./peers.mjs";
import { kiosk, quality } from "./quality/index.mjs";
import { shaders } from "./shaders.mjs";
import { speed } from "./speed.mjs";
import { synthesis } from "./synthesis/index.mjs";
import { vocabulary } from "./vocabulary.mjs";
import { hesitations, voice } from "./voice/index.mjs";

const USAGE = `npm run bench -- [options] [AUDIO...]                builds, then runs the first four
npm run bench -- kernels|chat|sizes|synthesis|voice|hesitations|app|quality [options]
npm run bench -- kiosk [options] FOLDER              of Picovoice's coffee orders
npm run bench -- vocabulary [options] FOLDER [AUDIO...]   the same, and unrelated speech
npm run bench -- speed|batching [options] [AUDIO...]
npm run bench -- load [options] [FILE...]            FILE is the same model in one file
npm run bench -- gpu [options] [AUDIO...]            builds, counts, and times a real GPU
npm run bench -- shaders [--dtype D,...]             registers and occupancy on two AMD GPUs
npm run bench -- arm                                 instructions on emulated arm64
npm run bench -- accuracy|live|long|models [options] AUDIO...

AUDIO is a file, or a folder with a manifest.jsonl of { file, text, language }.

  --model ID       default openai/whisper-tiny; for chat and gpu SmolLM2-135M, or a GGUF file's path;
                   for quality and kiosk SmolLM2-360M; for synthesis en_US-ljspeech-medium
  --dtype D,...    default q8
  --threads N,...  default 1
  --batch N,...    maxBatchSize, where 1 is off and 0 the default
  --device D       default cpu
  --flags="F ..."  more for Chromium, such as those that give it the GPU
  --rehearse       lets a software adapter be timed, to try the benchmark itself
  --plain          the SIMD128 module, as on Safari
  --options JSON   for each call, such as {"language":"en"}
  --runs N         timed runs; default 3
  --peer FILE      a peer's JSON for the same work, to give ratios; may be repeated
  --release DIR    an earlier build's pkg/dist, to run beside each variant
  --quantized FILE whisper.cpp's q8_0 file of the model, for a mirror of the hub that lacks it
  --onnxruntime DIR onnxruntime-web's dist, to run beside synthesis or models
  --encoder FILE   models: what benches/export_parakeet.py wrote, for onnxruntime-web
  --gain DB        changes the audio's level
  --minutes N      live, long: repeats the audio to this length
  --beside FILE    live: transcribes this over and over on the same model
  --json FILE      writes the JSON there, with every run and transcript
  --chart FILE     draws the ratios to Transformers.js as SVG`;

/** @typedef {Record<string, Record<string, number | string>>} Table */
/** @typedef {{ name: string, dtype: string, threads: number, plain: boolean, maxBatchSize?: number, dist?: string }} Variant */

/**
 * @typedef {object} Settings
 * @property {string[]} audio
 * @property {string} model
 * @property {Variant[]} variants
 * @property {string} device
 * @property {string[]} flags
 * @property {boolean} [rehearse]
 * @property {object} options
 * @property {number} runs
 * @property {number} gain
 * @property {import("./peers.mjs").Peer[]} peers
 * @property {number[]} [seconds] Of the clips that are synthesised when none are given.
 * @property {number} [minutes]
 * @property {number} [contextLength]
 * @property {"speech" | "chat" | "embed"} [kind] By default, chat if there is a `contextLength`.
 * @property {string} [beside]
 * @property {string} [quantized]
 * @property {string} [onnxruntime]
 * @property {string} [encoder]
 */

/** @type {(dtype: string, threads?: number, plain?: boolean) => Variant} */
function variant(dtype, threads = 1, plain = false) {
  return { name: `${dtype} ×${threads}${plain ? " plain" : ""}`, dtype, threads, plain };
}

/** @type {(variant: Variant, maxBatchSize: number) => Variant} */
function batched(variant, maxBatchSize) {
  const name = `${variant.name}, batch ${maxBatchSize}`;
  return maxBatchSize ? { ...variant, name, maxBatchSize } : variant;
}

/** @type {(variants: Variant[], dist?: string) => Variant[]} */
function withRelease(variants, dist) {
  const earlier = variants.filter(({ dtype, plain }) => dist && dtype === "q8" && !plain);
  return [...variants, ...earlier.map((one) => ({ ...one, name: `release ${one.name}`, dist }))];
}

const BENCHMARKS = {
  kernels,
  speed,
  chat,
  sizes,
  accuracy,
  live,
  long,
  load,
  gpu,
  shaders,
  arm,
  batching,
  synthesis,
  voice,
  hesitations,
  app,
  quality,
  kiosk,
  vocabulary,
  models,
};
const CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct";
const DEFAULT_CHAT = "HuggingFaceTB/SmolLM2-360M-Instruct";
const MODELS = {
  chat: CHAT,
  sizes: CHAT,
  gpu: CHAT,
  quality: DEFAULT_CHAT,
  kiosk: DEFAULT_CHAT,
  synthesis: "en_US-ljspeech-medium",
};
const COMPARED = [
  ...["f32", "f16", "q8", "q4"].map((dtype) => variant(dtype)),
  variant("q8", 2),
  variant("q8", 1, true),
];
/** What runs when no benchmark is named, and on which variants unless the options say. */
const SUITE = { kernels: [variant("q8")], speed: COMPARED, chat: COMPARED, sizes: [variant("q8")] };

/** @param {string[]} args */
function readArguments(args) {
  const text = (/** @type {string=} */ fallback) => ({ type: "string", default: fallback });
  const options = {
    ...Object.fromEntries(
      [
        "model",
        "dtype",
        "threads",
        "batch",
        "beside",
        "minutes",
        "json",
        "chart",
        "release",
        "quantized",
        "onnxruntime",
        "encoder",
      ].map((name) => [name, text()]),
    ),
    device: text("cpu"),
    flags: text(""),
    rehearse: { type: "boolean" },
    plain: { type: "boolean" },
    help: { type: "boolean" },
    options: text("{}"),
    runs: text("3"),
    gain: text("0"),
    peer: { type: "string", multiple: true, default: [] },
  };
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new Failure(`${error.message}\n\n${USAGE}`);
  }
}

/** Three digits, or the whole part. @type {(key: string, value: unknown) => unknown} */
function rounded(_, value) {
  if (typeof value !== "number") return value;
  return Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
}

await main(async (args) => {
  const { values, positionals } = readArguments(args);
  if (values.help) return console.log(USAGE);
  const named = Object.hasOwn(BENCHMARKS, positionals[0]) ? positionals.shift() : undefined;
  const needsAudio = ["accuracy", "live", "long", "kiosk", "vocabulary", "models"].includes(named);
  if ((needsAudio && positionals.length === 0) || (!named && values.model))
    throw new Failure(USAGE);
  const { dtype = "q8", threads = "1", batch = "0", plain } = values;
  const asked = dtype
    .split(",")
    .flatMap((dtype) => threads.split(",").map((count) => variant(dtype, Number(count), plain)))
    .flatMap((one) => batch.split(",").map((size) => batched(one, Number(size))));
  const peers = values.peer.map(readPeer);
  if (!named || named === "gpu") await runScript("build");

  const report = { cpu: cpus()[0]?.model, cores: cpus().length, tables: {} };
  const allDetails = {};
  for (const name of named ? [named] : Object.keys(SUITE)) {
    const { tables, details } = await BENCHMARKS[name]({
      ...values,
      model: values.model ?? MODELS[name] ?? "openai/whisper-tiny",
      flags: values.flags.split(" ").filter(Boolean),
      variants: withRelease(
        named || values.dtype || values.threads || plain ? asked : SUITE[name],
        values.release,
      ),
      audio: positionals,
      options: JSON.parse(values.options),
      runs: Number(values.runs),
      gain: Number(values.gain),
      minutes: values.minutes && Number(values.minutes),
      peers,
    });
    allDetails[name] = details;
    for (const [title, table] of Object.entries(JSON.parse(JSON.stringify(tables, rounded)))) {
      if (Object.keys(table).length === 0) continue;
      const heading = values.rehearse ? `${title} (a rehearsal, not GPU speed)` : title;
      report.tables[heading] = table;
      console.log(`\n${heading}`);
      console.table(table);
    }
  }
  if (values.json) await writeFile(values.json, JSON.stringify({ ...report, details: allDetails }));
  else console.log(JSON.stringify(report));
  if (values.chart) await writeFile(values.chart, chart(report.tables));
});
