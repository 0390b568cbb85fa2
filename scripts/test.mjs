// `npm test`: every check, stopping at the first that fails.
//
//   npm test -- lint browser
//
// runs only the named steps. `types`, `publint` and the steps from `gpu-models` on check what
// `build` made. The `-models` steps are so slow that they run only when they are named, and so do
// `firefox` and `webkit` anywhere but on Linux, and `arm` and `dawn` anywhere but on x86 Linux.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { testOnArm } from "./lib/arm.mjs";
import { ensureDependencies } from "./lib/dependencies.mjs";
import { root } from "./lib/paths.mjs";
import { buildProbe } from "./lib/probe.mjs";
import { main, pick, runScript, runTool } from "./lib/process.mjs";
import { ensureFirefox, ensurePrograms } from "./lib/programs.mjs";
import { rust } from "./lib/rust.mjs";
import { testFiles, testsIn } from "./lib/suites.mjs";
import { WASM_TARGET } from "./lib/toolchain.mjs";

const FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"];
/** @param {...string} paths */
const voices = (...paths) => paths.flatMap((path) => [`en/${path}.onnx`, `en/${path}.onnx.json`]);
const MORE_VOICES = {
  "rhasspy/piper-voices": voices(
    "en_US/lessac/medium/en_US-lessac-medium",
    "en_GB/cori/high/en_GB-cori-high",
  ),
};
const PARAKEETS = {
  "nvidia/parakeet-tdt-0.6b-v3": ["config.json", "tokenizer.json", "model.safetensors"],
  "nvidia/parakeet-ctc-0.6b": ["config.json", "tokenizer.json", "model.safetensors"],
};
const MODELS = {
  "rhasspy/piper-voices": voices("en_US/ljspeech/medium/en_US-ljspeech-medium"),
  "openai/whisper-tiny": [...FILES, "vocab.json", "merges.txt", "added_tokens.json"],
  "openai/whisper-tiny.en": FILES,
  "HuggingFaceTB/SmolLM2-135M-Instruct": [...FILES, "tokenizer_config.json"],
  "sentence-transformers/all-MiniLM-L6-v2": [
    ...["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"],
    ...["modules.json", "sentence_bert_config.json", "1_Pooling/config.json"],
  ],
};
const PROGRAMS = ["chromium", "espeak-ng", "ffmpeg"];
const FIREFOX_TESTS =
  /^(chat|keys|listen|media|media-damage|microphone|reader|runs|store|threads|transcribe)$/;
const ON_REQUEST = [
  "gpu-models",
  "speech-models",
  "chat-models",
  "voice-models",
  "arm-models",
  ...(process.platform === "linux" && process.arch === "x64" ? [] : ["arm", "dawn"]),
  ...(process.platform === "linux" ? [] : ["firefox", "webkit"]),
];

// The release profile lets these reuse the dependencies that the modules compiled.
const WASM = ["--release", "--target", WASM_TARGET];
// Without the module's crate, the dependencies would get other features and be compiled again.
const KERNELS = [...WASM, "-p", "sotto-wasm", "-p", "sotto-kernels"];

/**
 * `cargo clippy` would check all of burn afresh. This is the same driver under `cargo build`, which
 * shares the dependencies that the other steps compile.
 * @param {...string} args
 */
function clippy(...args) {
  const unoptimized = readdirSync(join(root, "crates")).map(
    (crate) => `--config=profile.release.package.sotto-${crate}.opt-level=0`,
  );
  return rust("cargo", ["build", "--all-targets", ...unoptimized, ...args], {
    RUSTC_WORKSPACE_WRAPPER: "clippy-driver",
    CLIPPY_ARGS: "-Dwarnings",
    // This reaches only the workspace's own crates.
    CARGO_PROFILE_DEV_OPT_LEVEL: "0",
  });
}

/** @param {Record<string, string[]>} models The files of each hub id. */
async function download(models) {
  const { cacheModelFile } = await import("./lib/hub.mjs");
  await Promise.all(
    Object.entries(models).flatMap(([id, files]) => files.map((file) => cacheModelFile(id, file))),
  );
}

const steps = {
  async lint() {
    await runTool("biome", ["check", "--error-on-warnings"]);
    await rust("cargo", ["fmt", "--all", "--check"]);
  },

  build: () => runScript("build"),

  async types() {
    await runTool("tsc", ["--project", "."]);
    await runTool("tsc", ["--project", "www"]);
  },

  async publint() {
    await runTool("publint", ["--strict"]);
    const { pack } = await import("./lib/tarball.mjs");
    const { tarball, remove } = await pack();
    // The rule left out says only that the package is an ES module, with no CommonJS twin.
    await runTool("attw", [tarball, "--ignore-rules", "cjs-resolves-to-esm"]).finally(remove);
  },

  async clippy() {
    await clippy("--workspace");
    await clippy(...KERNELS, "-p", "sotto-bench");
    await clippy(...KERNELS, "-p", "sotto-bench", "--features", "relaxed");
    for (const crate of ["sotto-template", "sotto-grammar", "sotto-codecs"])
      await clippy(...WASM, "-p", crate);
    await clippy(...WASM, "-p", "sotto-wasm", "-p", "sotto-bench", "--features", "webgpu,example");
  },

  async native() {
    await download(MODELS);
    await rust("cargo", ["test", "--workspace"]);
  },

  async kernels() {
    const behindFlag = Number.parseInt(process.versions.node, 10) < 21;
    // Node 20's baseline compiler gets the relaxed dot product wrong, so only the other is used.
    const flags = ["--no-liftoff", ...(behindFlag ? ["--experimental-wasm-relaxed-simd"] : [])];
    const test = ["test", ...KERNELS];
    await rust("cargo", test);
    await rust("cargo", [...test, "--features", "relaxed"], { NODE_ARGS: flags.join(",") });
  },

  async gpu() {
    await buildProbe();
    await testFiles("tests/gpu");
  },

  async dawn() {
    await buildProbe();
    await testFiles("tests/dawn");
  },

  async "gpu-models"() {
    await buildProbe();
    await testFiles("tests/gpu-models", { minutes: 600 });
  },

  node: () => testFiles("tests/node"),

  browser: () => testFiles("tests/browser"),

  async "speech-models"() {
    await download(PARAKEETS);
    await rust("cargo", ["test", "--workspace", "parakeet", "--", "--ignored"]);
    await testFiles("tests/speech-models", { minutes: 120 });
  },

  "chat-models": () => testFiles("tests/chat-models", { minutes: 60 }),

  async "voice-models"() {
    await download(MORE_VOICES);
    await rust("cargo", ["test", "--workspace", "vits", "--", "--ignored"]);
    await testFiles("tests/voice-models");
  },

  async firefox() {
    const names = testsIn("tests/browser").filter((name) => FIREFOX_TESTS.test(name));
    await testFiles("tests/browser", { browser: "firefox", names });
    await testFiles("tests/package", { browser: "firefox", names: ["react"] });
  },

  webkit: () => testFiles("tests/webkit", { browser: "webkit" }),

  arm: () => testOnArm(KERNELS, ["dot-product", "random-models"]),

  "arm-models": () => testOnArm(KERNELS, ["kernels", "real-models", "random-models"]),

  package: () => testFiles("tests/package", { atOnce: 1 }),
};

await main(async (names) => {
  const chosen = pick(steps, names).filter(
    ([name]) => !ON_REQUEST.includes(name) || names.length > 0,
  );
  await ensureDependencies();
  // Checked first, so that a missing program is named before the long build and not after it.
  /** @param {RegExp} pattern */
  const runs = (pattern) => chosen.some(([name]) => pattern.test(name));
  await ensurePrograms([
    ...(runs(/native|node|gpu|models|browser|firefox|webkit|package/) ? PROGRAMS : []),
    ...(runs(/package/) ? ["openssl"] : []),
    ...(runs(/firefox/) ? ["pulseaudio"] : []),
    ...(runs(/webkit/) ? ["WebKitWebDriver", "Xvfb"] : []),
  ]);
  if (runs(/firefox/)) await ensureFirefox();
  for (const [name, step] of chosen) {
    console.log(`\n== ${name}`);
    const start = performance.now();
    await step();
    console.log(`== ${name} passed in ${Math.round((performance.now() - start) / 1000)} s`);
  }
});
