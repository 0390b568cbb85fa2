// Everything about WebGPU: counts on any adapter, and times on a real one.

import { countCalls, mountModels, TINY, tokenSteps } from "../tests/support/gpu-counts.mjs";
import { launch } from "../tests/support/index.mjs";
import { adapterOf, gpuFlags } from "./browser.mjs";
import { chat } from "./chat.mjs";
import { median } from "./figures.mjs";
import { gpuKernels } from "./gpu-kernels.mjs";
import { speed } from "./speed.mjs";

const REAL = {
  chat: { kind: "chat", source: "HuggingFaceTB/SmolLM2-135M-Instruct", layers: 30 },
  speech: { kind: "speech", source: "openai/whisper-tiny", layers: 4, alignmentHeads: 6 },
};
const LAUNCHES_A_LAYER = { chat: 5, speech: 8 };
/** Memory is compared between the last call and this one, by which each length has been seen. */
const SETTLED = 14;
/** A software adapter takes a second over even the smallest transcription. */
const CALLS = { hardware: { chat: 1000, speech: 1000 }, software: { chat: 1000, speech: 70 } };
const BRIEF = { chat: { maxTokens: 2 }, speech: {} };
const LARGE = { model: "openai/whisper-large-v3-turbo", seconds: [5, 27] };

/** @param {import("./run.mjs").Settings} given */
export async function gpu(given) {
  const settings = { ...given, device: "webgpu" };
  const app = await launch({ flags: gpuFlags(settings) });
  const tables = {};
  try {
    tables.Adapter = { WebGPU: await adapterOf(app) };
    Object.assign(tables, await counts(app, settings, tables.Adapter.WebGPU.software));
  } finally {
    await app.close();
  }
  if (tables.Adapter.WebGPU.software && !settings.rehearse) {
    console.error("This is a software adapter, so nothing is timed.");
    return { tables };
  }
  Object.assign(tables, await gpuKernels(settings));
  // A software adapter would take hours over these.
  if (tables.Adapter.WebGPU.software) return { tables };
  const [replies, clips] = [await chat(settings), await speed({ ...settings, ...LARGE })];
  const details = { chat: replies.details, speed: clips.details };
  return { tables: { ...tables, ...replies.tables, ...clips.tables }, details };
}

/**
 * @param {Awaited<ReturnType<typeof launch>>} app
 * @param {import("./run.mjs").Settings} settings
 * @param {boolean} isSoftware Then the real models make one call, and tiny random ones the rest.
 */
async function counts(app, { variants: [{ dtype }] }, isSoftware) {
  const [perToken, memory, options] = [{}, {}, { dtype }];
  mountModels(app);
  for (const [kind, model] of Object.entries(REAL)) {
    const [call] = await countCalls(app, model, { calls: 1, options });
    const steps = tokenSteps(model, call);
    const most = (/** @type {string} */ name) => Math.max(...steps.map((step) => step[name]));
    perToken[model.source] = {
      steps: steps.length,
      launches: most("launches"),
      allowed: LAUNCHES_A_LAYER[kind] * model.layers + 9,
      submits: most("submits"),
      "bytes in its read": most("bytesRead"),
      "new buffers": most("buffers"),
      "new pipelines": most("pipelines"),
      "new bind groups, median": median(steps, "bindGroups"),
    };

    const repeated = isSoftware ? TINY[kind] : model;
    const count = CALLS[isSoftware ? "software" : "hardware"][kind];
    const calls = await countCalls(app, repeated, {
      calls: count,
      variants: [BRIEF[kind]],
      options,
    });
    memory[isSoftware ? `a tiny random ${kind} model` : model.source] = {
      calls: count,
      [`after ${SETTLED}`]: calls[SETTLED - 1].bufferBytes,
      "after all": calls.at(-1).bufferBytes,
      "largest buffer": calls.at(-1).largestBuffer,
    };
  }
  return { "The most that a decoded token takes": perToken, "Bytes in GPU buffers": memory };
}
