// Builds the wasm modules into pkg/wasm, skipping those whose sources have not changed.
//
//   node scripts/build-wasm.mjs [cpu|cpu-relaxed|webgpu|template|grammar|codecs]...

import { createHash } from "node:crypto";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ensureDependencies, manifest } from "./lib/dependencies.mjs";
import { root, wasmDir } from "./lib/paths.mjs";
import { main, pick, runTool } from "./lib/process.mjs";
import { crateFiles, rust } from "./lib/rust.mjs";

// What Rust emits by default, SIMD and shared memory. Safari 16.4 has all of these.
const BASELINE = [
  "bulk-memory",
  "bulk-memory-opt",
  "call-indirect-overlong",
  "multivalue",
  "mutable-globals",
  "nontrapping-float-to-int",
  "reference-types",
  "sign-ext",
  "simd",
  "threads",
];

/**
 * @typedef {object} Module
 * @property {string} [crate] Default: wasm.
 * @property {string} [feature] The Cargo feature that selects it.
 * @property {string[]} [allowed] The wasm features it may use. Without them wasm-opt is not run.
 */

/** @type {Record<string, Module>} */
const MODULES = {
  cpu: { allowed: BASELINE },
  "cpu-relaxed": { feature: "relaxed", allowed: [...BASELINE, "relaxed-simd"] },
  // It is ten times the size and does its arithmetic on the GPU, so wasm-opt is not worth its time.
  webgpu: { feature: "webgpu" },
  // Nor is it for these, which do little of a call's work.
  template: { crate: "template" },
  grammar: { crate: "grammar" },
  codecs: { crate: "codecs" },
};

/** @returns {Promise<string>} A digest of everything that the modules are made from. */
async function digestInputs() {
  const sources = crateFiles().filter((f) => !/^crates\/[^/]+\/(tests|benches|examples)\//.test(f));
  const settings = ["Cargo.toml", "Cargo.lock", ".cargo/config.toml", "scripts/build-wasm.mjs"];
  const hash = createHash("sha256");
  hash.update(`${manifest("node_modules/binaryen").version} ${process.env.RUSTFLAGS}`);
  for (const file of [...settings, ...sources]) {
    hash.update(`\0${file}\0`).update(await readFile(join(root, file)));
  }
  return hash.digest("hex");
}

/**
 * Optimises a module in place, and fails if it uses a feature that is not allowed.
 * @param {string} wasm
 * @param {string[]} allowed
 */
async function optimise(wasm, allowed) {
  const features = ["--mvp-features", ...allowed.map((feature) => `--enable-${feature}`)];
  await runTool("wasm-opt", [wasm, ...features, "-O3", "--strip-target-features", "-o", wasm]);
  // wasm-opt also allows whatever a module's own list of features names, so only this second
  // reading, with that list gone, holds it to ours.
  await runTool("wasm-opt", [wasm, ...features, "--quiet"]);
}

/**
 * @param {[string, Module][]} modules
 * @param {string} digest
 */
async function buildInTurn(modules, digest) {
  for (const [name, { crate = "wasm", feature, allowed }] of modules) {
    const outDir = join(wasmDir, name);
    const stamp = join(outDir, "inputs.sha256");
    if ((await readFile(stamp, "utf8").catch(() => "")) === digest) continue;
    console.log(`Building the ${name} module`);
    await rm(stamp, { force: true });
    await rust("wasm-pack", [
      ...["build", `crates/${crate}`, "--release", "--target", "web", "--mode", "no-install"],
      ...["--no-pack", "--no-opt", "--out-dir", outDir, "--out-name", name],
      ...(feature ? ["--", "--features", feature] : []),
    ]);
    if (allowed) await optimise(join(outDir, `${name}_bg.wasm`), allowed);
    await writeFile(stamp, digest);
  }
}

await main(async (names) => {
  const chosen = pick(MODULES, names);
  await ensureDependencies();
  const digest = await digestInputs();
  // The others share a target folder, and the CPU modules a file in it, so they take turns.
  const cpu = chosen.filter(([name]) => name !== "webgpu");
  const gpu = chosen.filter(([name]) => name === "webgpu");
  const results = await Promise.allSettled([cpu, gpu].map((lane) => buildInTurn(lane, digest)));
  for (const result of results) if (result.status === "rejected") throw result.reason;
});
