// Runs Rust's tools on the workspace, with their build output in the cache.

import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { cacheDir, modelsDir, root } from "./paths.mjs";
import { run } from "./process.mjs";
import { toolchainPath } from "./toolchain.mjs";

/** @returns {string[]} Every file under crates/, as sorted paths from the repository's root. */
export function crateFiles() {
  return readdirSync(join(root, "crates"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(root.length + 1))
    .sort();
}

/**
 * Checkouts share the cache, and cargo judges freshness by time alone, so it would take another
 * checkout's newer build for this one's. Touching the sources rebuilds just the workspace's crates.
 * @param {string} targetDir
 */
function claim(targetDir) {
  const marker = join(targetDir, "checkout");
  const previous = existsSync(marker) ? readFileSync(marker, "utf8") : undefined;
  if (previous === root) return;
  const now = new Date();
  for (const file of crateFiles()) utimesSync(join(root, file), now, now);
  mkdirSync(targetDir, { recursive: true });
  writeFileSync(marker, root);
}

/**
 * @param {string} program `cargo`, `wasm-pack` or another program of the toolchain.
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 * @returns {Promise<void>}
 */
export async function rust(program, args, env = {}) {
  const PATH = await toolchainPath();
  // Cargo locks its target folder, so WebGPU has its own and builds beside the CPU modules.
  const CARGO_TARGET_DIR = join(cacheDir, args.includes("webgpu") ? "target-webgpu" : "target");
  claim(CARGO_TARGET_DIR);
  await run(program, args, { env: { PATH, CARGO_TARGET_DIR, SOTTO_MODELS: modelsDir, ...env } });
}
