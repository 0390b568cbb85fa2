// Every speech model on one recording, and Parakeet beside onnxruntime-web.

import { join, resolve } from "node:path";
import { root } from "../scripts/lib/paths.mjs";
import { convert, ISOLATED, launch } from "../tests/support/index.mjs";
import { peakBytes, toSamples } from "./browser.mjs";
import { median } from "./figures.mjs";

const PARAKEET = "nvidia/parakeet-tdt-0.6b-v3";
const WHISPERS = ["tiny", "base", "small", "large-v3-turbo"].map(
  (size) => `openai/whisper-${size}`,
);
/** It all but fills one of Whisper's windows, which is where large-v3-turbo does best. */
const SECONDS = 29;
/** What `export_parakeet.py` exports. */
const PEER_SECONDS = 10;

/**
 * Runs in the page.
 * @param {{ threads: number, runs: number, frames: number }} work
 * @returns {Promise<{ ms: number }[]>}
 */
async function timeEncoder({ threads, runs, frames }) {
  const { env, InferenceSession, Tensor } = await import("/onnxruntime/ort.wasm.min.mjs");
  env.wasm.numThreads = threads;
  const session = await InferenceSession.create("/encoder.onnx");
  const mel = Float32Array.from({ length: 128 * frames }, () => 2 * Math.random() - 1);
  const results = [];
  for (let run = 0; run <= runs; run++) {
    const start = performance.now();
    await session.run({ mel: new Tensor(mel, [1, frames, 128]) });
    results.push({ ms: performance.now() - start });
  }
  return results.slice(1);
}

/** @param {import("./run.mjs").Settings} settings Its audio is one recording of speech. */
export async function models({ audio, variants, runs, onnxruntime, encoder }) {
  const [{ dtype, threads }, table] = [variants[0], {}];
  const mounts = { "/page.mjs": join(root, "benches/page.mjs") };
  const path = await convert(resolve(audio[0]), "wav", ["-t", `${SECONDS}`]);
  mounts["/audio"] = await toSamples({ path }, 0);
  for (const model of [...WHISPERS, PARAKEET]) {
    const app = await launch({ mounts, headers: ISOLATED, onDisk: true });
    const call = (...args) =>
      app.page.evaluate(
        async ([name, ...args]) => (await import("/page.mjs"))[name](...args),
        args,
      );
    try {
      await call("load", model, { dtype, threads, device: "cpu", hub: "/hub" });
      const results = [];
      while (results.length < runs) results.push(await call("transcribeSamples", "/audio", {}));
      table[model] = {
        "times real time": (1000 * SECONDS) / median(results, "ms"),
        "wasm MB": (await call("memoryBytes")) / 1e6,
        "peak MB": (await peakBytes(app.page.context().browser())) / 1e6,
      };
      if (model !== PARAKEET || !onnxruntime) continue;
      app.mount("/onnxruntime", resolve(onnxruntime));
      app.mount("/encoder.onnx", resolve(encoder));
      const peer = await app.page.evaluate(timeEncoder, {
        threads,
        runs,
        frames: 100 * PEER_SECONDS,
      });
      const times = (1000 * PEER_SECONDS) / median(peer, "ms");
      table["Its encoder alone, in onnxruntime-web"] = { "times real time": times };
    } finally {
      await app.close();
    }
  }
  return { tables: { "Speech models": table }, details: {} };
}
