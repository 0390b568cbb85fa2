// Builds the wasm modules into pkg/wasm, skipping those whose sources have not changed.
//
//   node scripts/build-wasm.mjs [cpu-relaxed|template|codecs|cpu|grammar|webgpu]...

import { ensureDependencies } from "./lib/dependencies.mjs";
import { buildModule, MODULES } from "./lib/modules.mjs";
import { main, pick } from "./lib/process.mjs";

/** @param {string[]} names */
async function buildInTurn(names) {
  for (const name of names) await buildModule(name);
}

await main(async (typed) => {
  const names = pick(MODULES, typed).map(([name]) => name);
  await ensureDependencies();
  // The others share a target folder, and the CPU modules a file in it, so they take turns.
  const lanes = [false, true].map((isGpu) => names.filter((name) => (name === "webgpu") === isGpu));
  const results = await Promise.allSettled(lanes.map(buildInTurn));
  for (const result of results) if (result.status === "rejected") throw result.reason;
});
