// Times the chosen models on each device that this browser has.

import { signal } from "@preact/signals";
import type { Chat, Model, ModelInfo, Transcriber } from "sotto";
import type { Slot } from "../models/slot";
import { chat, SLOTS, speech } from "../models/slots";
import { onOtherWork, working } from "../offline/work";
import { sampleFile } from "../sample/sample";
import { causing, Trouble } from "../ui/explain";
import { isCancellation } from "../ui/problem";

const RUNS = 3;
/** A list, which a model seldom ends. It is about 190 tokens. */
const PROMPT = " red green blue".repeat(64);
const REPLY_TOKENS = 32;

export const DEVICES = { cpu: "CPU", webgpu: "WebGPU" };
export const FIGURES = {
  speech: { title: "Transcribing", unit: "× real time" },
  prompt: { title: "Reading a prompt", unit: "tokens a second" },
  reply: { title: "Writing a reply", unit: "tokens a second" },
};

export type Device = keyof typeof DEVICES;
export type Figure = keyof typeof FIGURES;

export interface Result {
  device: Device;
  figures: Partial<Record<Figure, number>>;
  info?: ModelInfo;
  /** Why figures are missing. */
  obstacles: Trouble[];
}

export interface Measured {
  results: Result[];
  models: string[];
  adapter?: GPUAdapterInfo;
}

export const benchmark = {
  /** What is being measured. */
  step: signal<string | undefined>(),
  measured: signal<Measured | undefined>(),
};

let aborter = new AbortController();

export const cancelBenchmark = (): void => aborter.abort();

/** The first run is left out, and the others give a median. */
async function repeated<Run>(
  once: (index: number) => Promise<Run>,
): Promise<(of: (run: Run) => number) => number | undefined> {
  const runs: Run[] = [];
  for (let index = 0; index <= RUNS; index++) runs.push(await once(index));
  return (of) => {
    const values = runs
      .slice(1)
      .map(of)
      .filter((value) => value > 0 && value < Infinity);
    return values.sort((a, b) => a - b)[values.length >> 1];
  };
}

async function timeSpeech(model: Transcriber, signal: AbortSignal): Promise<Result["figures"]> {
  const file = await sampleFile();
  const median = await repeated(async () => {
    const start = performance.now();
    const { duration } = await model.transcribe(file, { signal });
    return (1000 * duration) / (performance.now() - start);
  });
  return { speech: median((speed) => speed) };
}

async function timeChat(model: Chat, signal: AbortSignal): Promise<Result["figures"]> {
  const options = { maxTokens: REPLY_TOKENS + 1, temperature: 0, signal };
  // Each prompt has a start of its own, so that none is found in the cache.
  const median = await repeated(async (index) => model.generate(index + PROMPT, options));
  return {
    prompt: median(
      ({ usage, timings }) =>
        (1000 * (usage.promptTokens - usage.cachedTokens)) / timings.prefillMs,
    ),
    // The first token comes with the prompt.
    reply: median(({ usage, timings }) => (1000 * (usage.completionTokens - 1)) / timings.decodeMs),
  };
}

/** One model is in memory at a time. A failure is a result too. */
async function time<Loaded extends Model>(
  result: Result,
  slot: Slot<Loaded>,
  work: (model: Loaded, signal: AbortSignal) => Promise<Result["figures"]>,
): Promise<void> {
  const [{ device }, { signal }] = [result, aborter];
  benchmark.step.value = `Measuring ${slot.name} on ${DEVICES[device]}`;
  try {
    const model = await slot.open({ device, signal });
    Object.assign(result.figures, await work(model, signal).finally(model.dispose));
    result.info = model.info;
  } catch (error) {
    signal.throwIfAborted();
    if (isCancellation(error)) throw error;
    result.obstacles.push(causing(`${slot.name} was not measured on ${DEVICES[device]}`, error));
  }
}

function obstacleOf(adapter: GPUAdapterInfo | undefined): string | undefined {
  if (!adapter) return "This browser offers no graphics card.";
  const names = `${adapter.architecture} ${adapter.description}`;
  const isSoftware = adapter.isFallbackAdapter || /swiftshader|llvmpipe|basic render/i.test(names);
  return isSoftware
    ? "This browser only imitates a graphics card in software, which would take hours."
    : undefined;
}

const spoiled = (): Trouble =>
  new Trouble(
    "The benchmark was stopped",
    "Other work, in this tab or another, would have spoiled its figures. Run it again once that has ended.",
  );

/** It has a result only if it ran to its end undisturbed, and measured something. */
export function runBenchmark(): Promise<void> {
  const own = new AbortController();
  [aborter, benchmark.step.value] = [own, "Starting"];
  return working(async () => {
    await onOtherWork(() => own.abort(spoiled()), own.signal);
    own.signal.throwIfAborted();
    for (const slot of SLOTS) slot.release();
    const models = [speech.name, chat.name];
    const asked = navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
    const adapter = (await asked?.catch(() => null))?.info;
    const results: Result[] = [];
    for (const device of ["cpu", "webgpu"] as const) {
      const result: Result = { device, figures: {}, obstacles: [] };
      const obstacle = device === "webgpu" ? obstacleOf(adapter) : undefined;
      if (obstacle) result.obstacles.push(new Trouble("WebGPU was not measured", obstacle));
      else {
        await time(result, speech, timeSpeech);
        await time(result, chat, timeChat);
      }
      results.push(result);
    }
    own.signal.throwIfAborted();
    if (!results.some(({ figures }) => Object.values(figures).some(Boolean))) {
      const [first] = results.flatMap(({ obstacles }) => obstacles);
      throw causing("Nothing was measured", first?.cause);
    }
    benchmark.measured.value = { results, models, adapter };
  }).finally(() => {
    own.abort();
    benchmark.step.value = undefined;
  });
}
