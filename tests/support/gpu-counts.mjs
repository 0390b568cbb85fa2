// What a model asks of WebGPU, for the tests and the benchmark. It counts, and times nothing.

import { join } from "node:path";
import { root } from "../../scripts/lib/paths.mjs";
import { counted, inWorkers } from "./adapters.mjs";
import { randomLlm } from "./random-llm.mjs";
import { randomWhisper } from "./random-whisper.mjs";

/** Tiny random models, which `mountModels` serves, with their decoders' layers and alignment heads. */
export const TINY = {
  chat: { kind: "chat", source: "/llama/", layers: 2 },
  speech: { kind: "speech", source: "/whisper/", layers: 2, alignmentHeads: 2 },
};

export function mountModels(app) {
  app.mount("/page.mjs", join(root, "tests/support/page.mjs"));
  app.mount("/clip.pcm", join(root, "crates/models/src/whisper/padding.pcm"));
  for (const [file, bytes] of randomLlm("llama3")) app.mount(`/llama/${file}`, bytes);
  for (const [file, bytes] of randomWhisper("f32")) app.mount(`/whisper/${file}`, bytes);
}

/**
 * Loads a model in a fresh page, which the caller closes. `inPage(run, argument)` calls `run` with
 * page.mjs, the `model`, and `call(index, options)`, whose input's length depends on the index.
 */
export async function openModel(app, { kind, source }, options) {
  const page = await app.newPage();
  const kit = await page.evaluateHandle(
    async ([kind, source, options]) => {
      const kit = await import("/page.mjs");
      const pcm = new Int16Array(await (await fetch("/clip.pcm")).arrayBuffer());
      const clip = Float32Array.from(pcm, (sample) => sample / 32768);
      const load = kind === "chat" ? kit.loadChat : kit.loadTranscriber;
      const model = await load(source, { device: "webgpu", hub: "/hub", ...options });
      const call = (index, options) => {
        const prompt = `${index}:${" red green blue".repeat(1 + (index % 7))}`;
        if (kind === "chat") return model.generate(prompt, { maxTokens: 12, ...options });
        const samples = clip.subarray(0, clip.length * (1 - (index % 7) / 8));
        return model.transcribe(samples, { vad: false, ...options });
      };
      return { ...kit, model, clip, call };
    },
    [kind, source, options],
  );
  return { inPage: (run, argument) => kit.evaluate(run, argument), close: () => page.close() };
}

/**
 * Makes `calls` calls, with each of `variants` in turn as their options.
 * @returns The steps of each call, and the bytes in buffers after it.
 */
export async function countCalls(app, model, { calls, variants = [{}], options, standIns = [] }) {
  await inWorkers(app, ...standIns, counted);
  const { inPage, close } = await openModel(app, model, options);
  return inPage(
    async ({ ask, call }, [calls, variants]) => {
      const all = [];
      await ask("counts");
      for (let index = 0; index < calls; index++) {
        const { text, usage } = await call(index, variants[index % variants.length]);
        all.push({ text, usage, ...(await ask("counts")) });
      }
      return all;
    },
    [calls, variants],
  ).finally(close);
}

/**
 * A call's steps after those that read its prompt, or its audio and then Whisper's opening, and
 * before those that read each alignment head.
 */
export const tokenSteps = ({ kind, alignmentHeads = 0 }, { steps }) =>
  steps.slice(kind === "chat" ? 1 : 2, steps.length - alignmentHeads);
