// Finds or installs Rust with the wasm target, wasm-bindgen and pip. Only `rustup target add`
// changes anything outside the cache.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { cacheDir, root } from "./paths.mjs";
import { Failure, run, which } from "./process.mjs";
import { showing } from "./status.mjs";

export const WASM_TARGET = "wasm32-unknown-unknown";

// conda-forge has no wasm standard library for 1.95, the oldest Rust that the workspace accepts.
const CONDA_RUST = "1.96.0";

/**
 * @param {string} file
 * @param {RegExp} pattern
 * @returns {string} The pattern's first group.
 */
const readSetting = (file, pattern) => pattern.exec(readFileSync(join(root, file), "utf8"))[1];

/**
 * @param {string} version
 * @param {string} minimum
 * @returns {boolean}
 */
const atLeast = (version, minimum) => version.localeCompare(minimum, "en", { numeric: true }) >= 0;

/**
 * @param {string} program
 * @param {string[]} args
 * @param {string[]} [bins] Folders to search before `PATH`.
 * @returns {string} What it printed, or "" if it is missing or failed.
 */
function ask(program, args, bins = []) {
  const env = { ...process.env, PATH: searchPath(bins) };
  const { status, stdout } = spawnSync(program, args, { cwd: root, env, encoding: "utf8" });
  return status === 0 ? stdout.trim() : "";
}

/**
 * @param {string[]} bins
 * @returns {string}
 */
const searchPath = (bins) => [...bins, process.env.PATH].join(delimiter);

/**
 * @param {string} program
 * @param {string[]} [bins]
 * @returns {string} Its version, or "" if it is missing.
 */
const versionOf = (program, bins) => ask(program, ["--version"], bins).split(" ")[1] ?? "";

/**
 * @param {string[]} [bins]
 * @returns {boolean}
 */
const hasWasmTarget = (bins) =>
  existsSync(ask("rustc", ["--print", "target-libdir", "--target", WASM_TARGET], bins));

/** @returns {Promise<string[]>} The folders to put on `PATH`; none for the machine's own Rust. */
async function ensureRust() {
  const prefix = join(cacheDir, `rust-${CONDA_RUST}`);
  const bins = [join(prefix, "bin")];
  if (existsSync(join(prefix, "bin/rustc")) && hasWasmTarget(bins)) return bins;

  const minimum = readSetting("Cargo.toml", /^rust-version = "(.+)"/m);
  if (atLeast(versionOf("rustc"), minimum)) {
    if (!hasWasmTarget() && which("rustup")) {
      await run("rustup", ["target", "add", WASM_TARGET]).catch((e) => console.warn(e.message));
    }
    if (hasWasmTarget()) return [];
  }

  if (!which("micromamba")) {
    throw new Failure(
      `Building Sotto needs Rust ${minimum} or later with the ${WASM_TARGET} target. Either:\n` +
        "- install rustup (https://rustup.rs), then run " +
        `\`rustup update && rustup target add ${WASM_TARGET}\`, or\n` +
        "- install micromamba, and the build will fetch a Rust of its own from conda-forge.",
    );
  }
  console.log(`Installing Rust ${CONDA_RUST} from conda-forge into ${prefix}`);
  await condaInstall(prefix, [`rust=${CONDA_RUST}`, `rust-std-${WASM_TARGET}=${CONDA_RUST}`]);
  return bins;
}

/**
 * @param {string} prefix
 * @param {string[]} packages
 */
export async function condaInstall(prefix, packages) {
  await rm(prefix, { recursive: true, force: true });
  await run("micromamba", ["create", "-qy", "-p", prefix, "-c", "conda-forge", ...packages]);
}

/**
 * crates/audio/build.rs fetches the voice detector's weights with pip, and says so if there is none.
 * @returns {Promise<string[]>} The folders to put on `PATH`.
 */
async function ensurePip() {
  const { PYTHON, SILERO_VAD } = process.env;
  if (PYTHON || SILERO_VAD || ask("python3", ["-m", "pip", "--version"]) || !which("micromamba"))
    return [];
  const prefix = join(cacheDir, "python");
  if (!existsSync(join(prefix, "bin/pip"))) await condaInstall(prefix, ["python", "pip"]);
  return [join(prefix, "bin")];
}

/**
 * The generator must be exactly the version of the crate that the modules link.
 * @param {string[]} bins
 * @returns {Promise<string[]>} The folders to put on `PATH`.
 */
async function ensureBindgen(bins) {
  const version = readSetting("Cargo.lock", /^name = "wasm-bindgen"\s+version = "(.+)"/m);
  const programs = ["wasm-bindgen", "wasm-bindgen-test-runner"];
  const prefix = join(cacheDir, `wasm-bindgen-${version}`);
  const all = [join(prefix, "bin"), ...bins];
  if (programs.every((program) => versionOf(program, all) === version)) return all;
  // Its one default feature is TLS, for remote browsers, and takes minutes to compile.
  const install = [
    ...["install", "wasm-bindgen-cli", "--version", version, "--root", prefix, "--quiet"],
    ...["--no-default-features", ...programs.flatMap((program) => ["--bin", program])],
  ];
  // Optimizing it would take longer than all its runs do.
  const env = { PATH: searchPath(bins), CARGO_PROFILE_RELEASE_OPT_LEVEL: "0" };
  // The newest dependencies may need a newer Rust, and a mirror may lack the locked ones.
  await showing("Building wasm-bindgen", () =>
    run("cargo", [...install, "--locked"], { env, stdio: "ignore" }).catch(() =>
      run("cargo", install, { env }),
    ),
  );
  return all;
}

/** @returns {Promise<string>} The path of naga's command, at the release that wgpu uses. */
export async function ensureNaga() {
  const major = readSetting("Cargo.lock", /^name = "naga"\s+version = "(\d+)/m);
  const prefix = join(cacheDir, `naga-${major}`);
  const install = ["install", "naga-cli", "--version", `^${major}`, "--root", prefix, "--quiet"];
  const env = { PATH: await compilerPath(), CARGO_PROFILE_RELEASE_OPT_LEVEL: "0" };
  const program = join(prefix, "bin/naga");
  if (!existsSync(program)) await showing("Building naga", () => run("cargo", install, { env }));
  return program;
}

/** @type {Promise<string[]> | undefined} */
let compiler;
/** @type {Promise<string[]> | undefined} */
let whole;

/** @returns {Promise<string>} A `PATH` on which cargo can build. */
export async function compilerPath() {
  compiler ??= ensureRust().then(async (bins) => [...bins, ...(await ensurePip())]);
  return searchPath(await compiler);
}

/** @returns {Promise<string>} The same, with wasm-bindgen and its test runner. */
export async function bindgenPath() {
  await compilerPath();
  whole ??= compiler.then(ensureBindgen);
  return searchPath(await whole);
}
