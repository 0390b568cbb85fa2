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
import { bindgenPath, compilerPath, WASM_TARGET } from "./toolchain.mjs";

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
 * @param {string[]} args Cargo's.
 * @returns {Record<string, string>}
 */
function environment(args) {
  // Cargo locks its target folder, so WebGPU has its own and builds beside the CPU modules.
  const isGpu = args.some((arg) => arg.split(",").includes("webgpu"));
  const CARGO_TARGET_DIR = join(cacheDir, isGpu ? "target-webgpu" : "target");
  claim(CARGO_TARGET_DIR);
  return { CARGO_TARGET_DIR, SOTTO_MODELS: modelsDir };
}

/**
 * @param {string} program `cargo` or `wasm-bindgen`.
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 * @returns {Promise<void>}
 */
export async function rust(program, args, env = {}) {
  const isNative = program === "cargo" && !args.includes(WASM_TARGET);
  const PATH = await (isNative ? compilerPath() : bindgenPath());
  await run(program, args, { env: { PATH, ...environment(args), ...env } });
}

/**
 * Compiles one of the crates to wasm. Of cargo's log, only errors and warnings are shown.
 * @param {string} crate
 * @param {string | undefined} feature
 * @param {(progress: string) => void} tell
 * @returns {Promise<string>} The module's path.
 */
export async function compileWasm(crate, feature, tell) {
  const args = [
    ...["build", "--release", "--target", WASM_TARGET, "--package", `sotto-${crate}`, "--quiet"],
    ...["--message-format", "json-render-diagnostics", ...(feature ? ["--features", feature] : [])],
  ];
  const env = { PATH: await compilerPath(), ...environment(args) };
  let count = 0;
  /** @param {string} line */
  const onLine = (line) =>
    JSON.parse(line).reason === "compiler-artifact" && tell(`${++count} crates`);
  await run("cargo", args, { env, onLine });
  return join(env.CARGO_TARGET_DIR, WASM_TARGET, `release/sotto_${crate}.wasm`);
}
