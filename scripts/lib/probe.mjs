// Builds the modules that only tests and benchmarks use, into pkg/wasm.

import { join } from "node:path";
import { cacheDir, wasmDir } from "./paths.mjs";
import { rust } from "./rust.mjs";
import { WASM_TARGET } from "./toolchain.mjs";

// The release profile, and the package's module beside them, let these reuse what that has compiled.
const BUILD = ["build", "--release", "--target", WASM_TARGET, "-p", "sotto-wasm"];

/**
 * @param {string} name
 * @param {string} wasm Under cargo's folder for the profile.
 * @returns {Promise<string>} The module's folder.
 */
async function bind(name, wasm) {
  const [built, out] = [
    join(cacheDir, "target-webgpu", WASM_TARGET, "release", wasm),
    join(wasmDir, name),
  ];
  await rust("wasm-bindgen", [
    built,
    "--target",
    "web",
    "--no-typescript",
    "--remove-name-section",
    "--out-dir",
    out,
    "--out-name",
    name,
  ]);
  return out;
}

/** @returns {Promise<string>} The folder of crates/wasm/tests/webgpu. */
export async function buildProbe() {
  await rust("cargo", [...BUILD, "--example", "probe", "--features", "webgpu,example"]);
  return bind("probe", "examples/probe.wasm");
}

/** @returns {Promise<string>} The folder of crates/bench, for WebGPU. */
export async function buildGpuBench() {
  await rust("cargo", [...BUILD, "-p", "sotto-bench", "--features", "webgpu"]);
  return bind("bench", "sotto_bench.wasm");
}
