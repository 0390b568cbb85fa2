// The steps that run on arm64, under an emulator.

import { mkdirSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { root, wasmDir } from "./paths.mjs";
import { ensureArmRuntime, ensureRuntime } from "./programs.mjs";
import { rust } from "./rust.mjs";
import { testFiles } from "./suites.mjs";

/** Cargo's arguments for each SIMD variant, by its name in `info.simd`. */
const VARIANTS = { simd128: [], relaxed: ["--features", "relaxed"] };

/**
 * @param {string} simd
 * @returns {string} The folder of that variant's test binaries.
 */
export const checksDir = (simd) => join(wasmDir, "checks", simd);

/**
 * Cargo gives each test binary to a runner, which here only copies it.
 * @param {string[]} build Cargo's arguments.
 * @returns {Promise<void>}
 */
async function collectChecks(build) {
  for (const [simd, features] of Object.entries(VARIANTS)) {
    rmSync(checksDir(simd), { recursive: true, force: true });
    mkdirSync(checksDir(simd), { recursive: true });
    // Cargo splits this command at spaces, and runs it in the crate's folder.
    const copy = `cp -t ${relative(join(root, "crates/kernels"), checksDir(simd))}`;
    await rust("cargo", ["test", "--tests", ...build, ...features], {
      CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: copy,
    });
  }
}

/**
 * @param {string[]} build The `kernels` step's arguments for cargo, so that nothing is recompiled.
 * @param {string[]} names Files of tests/arm.
 * @returns {Promise<void>}
 */
export async function testOnArm(build, names) {
  // Installed here, since files that run at once would race to do it.
  for (const name of /** @type {const} */ (["bun", "deno"])) {
    await ensureArmRuntime(name);
    await ensureRuntime(name);
  }
  await collectChecks(build);
  await testFiles("tests/arm", { names, minutes: 120 });
}
