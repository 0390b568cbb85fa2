// Packs tests/gpu-check with all that it needs, for an x86 Linux machine that has a GPU and nothing else.

import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { root } from "./lib/paths.mjs";
import { buildGpuBench, buildProbe } from "./lib/probe.mjs";
import { Failure, main, run, runScript } from "./lib/process.mjs";
import { lavapipe, lavapipeDir } from "./lib/vulkan.mjs";

const MOST_BYTES = 64 << 20;
const SUPPORT = [
  "gguf",
  "random",
  "random-llm",
  "random-whisper",
  "safetensors",
  "small-tokenizer",
];
const FILES = [
  ...[
    "package.json",
    "pkg/dist",
    "pkg/wasm/probe",
    "pkg/wasm/bench",
    "tests/gpu-check",
    "benches/gpu-cases.mjs",
  ],
  ...SUPPORT.map((name) => `tests/support/${name}.mjs`),
  "tests/reference/fixtures/text/llama3.tokenizer.json",
  "crates/models/src/whisper/padding.pcm",
  ...["package.json", "index.js", "LICENSE.md", "dist/linux-x64"].map(
    (name) => `node_modules/webgpu/${name}`,
  ),
];

await main(async () => {
  if (process.platform !== "linux" || process.arch !== "x64")
    throw new Failure("Pack it on x86 Linux, since it takes this Node.js along.");
  await runScript("build");
  await buildProbe();
  await buildGpuBench();
  // The loader comes with it.
  await lavapipe();

  const [staging, archive] = [
    mkdtempSync(join(tmpdir(), "sotto-pack-")),
    join(root, ".local/gpu-check.tar.xz"),
  ];
  const copies = {
    ...Object.fromEntries(FILES.map((file) => [file, join(root, file)])),
    run: join(root, "tests/gpu-check/run"),
    node: process.execPath,
    "lib/libvulkan.so.1": join(lavapipeDir, "lib/libvulkan.so.1"),
  };
  try {
    for (const [to, from] of Object.entries(copies))
      cpSync(realpathSync(from), join(staging, "gpu-check", to), { recursive: true });
    mkdirSync(dirname(archive), { recursive: true });
    await run("tar", ["-cJf", archive, "-C", staging, "gpu-check"], { env: { XZ_OPT: "-3 -T0" } });
  } finally {
    rmSync(staging, { recursive: true });
  }
  const { size } = statSync(archive);
  console.log(`${archive} (${(size / 2 ** 20).toFixed(1)} MiB)`);
  if (size > MOST_BYTES) throw new Failure("It is over 64 MiB.");
});
