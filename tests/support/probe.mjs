// For tests of what the public API does not expose, through crates/wasm/tests/webgpu/probe.rs.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after } from "node:test";
import { root, wasmDir } from "../../scripts/lib/paths.mjs";
import { asScript, webgpuModule } from "./adapters.mjs";
import { launch, WEBGPU } from "./index.mjs";

export const app = await launch({
  flags: WEBGPU,
  mounts: {
    "/probe": join(wasmDir, "probe"),
    "/webgpu.js": webgpuModule(),
    "/clip.pcm": join(root, "crates/models/src/whisper/padding.pcm"),
  },
});
after(() => app.close());

/** Calls `run` in a fresh page, since a panic ends a module's life. It gets `Probe` first. */
export async function withProbe(run, argument, standIns = []) {
  const page = await app.newPage();
  try {
    await page.evaluate(asScript(standIns));
    const probe = await page.evaluateHandle(async () => {
      (await import("/webgpu.js")).askForSubgroups();
      const module = await import("/probe/probe.js");
      await module.default();
      return module.Probe;
    });
    return await new Promise((resolve, reject) => {
      // An exception inside an async call leaves its promise pending.
      page
        .on("pageerror", reject)
        .exposeFunction("panicked", (message) => reject(new Error(message)))
        .then(() => probe.evaluate(run, argument))
        .then(resolve, reject);
    });
  } finally {
    await page.close();
  }
}

/** The logits after each token, row after row, or an encoder's vector. */
export function logits({ folder, tokens }, device, dtype) {
  return withProbe(
    async (Probe, [folder, tokens, device, dtype]) => {
      const text = async (path) => (await fetch(path)).text();
      const bytes = async (path) => (await fetch(path)).arrayBuffer();
      return (await Probe[device]()).outputs(
        await text(`${folder}/config.json`),
        await text(`${folder}/tokenizer.json`),
        new Uint8Array(await bytes(`${folder}/model.safetensors`)),
        dtype,
        Uint32Array.from(tokens),
        Float32Array.from(new Int16Array(await bytes("/clip.pcm")), (sample) => sample / 32768),
      );
    },
    [folder, tokens, device, dtype],
  );
}

export function assertClose(t, actual, expected, tolerance) {
  assert.equal(actual.length, expected.length);
  const error = actual.reduce((most, value, i) => Math.max(most, Math.abs(value - expected[i])), 0);
  t.diagnostic(`off by ${error.toExponential(1)} at most`);
  assert.ok(error <= tolerance, `off by ${error}, which is over ${tolerance}`);
}
