// Builds pkg/dist from pkg/src and pkg/wasm.
//
//   node scripts/build-js.mjs [index|types|worker|capture|media|cpu|cpu-relaxed|webgpu|template|grammar]...
//
// Each entry is one ES module with no static imports, so it works wherever a user's bundler
// copies it as an asset.

import { existsSync } from "node:fs";
import { copyFile, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { distDir, root, wasmDir } from "./lib/paths.mjs";
import { Failure, main, pick, runTool } from "./lib/process.mjs";

/**
 * @param {string} source A path under pkg/src.
 * @param {import("esbuild").BuildOptions} [options]
 * @returns {(name: string) => Promise<void>}
 */
const bundle = (source, options) => async (name) => {
  await build({
    absWorkingDir: root,
    entryPoints: [`pkg/src/${source}`],
    outfile: join(distDir, `${name}.js`),
    bundle: true,
    format: "esm",
    target: "es2022",
    ...options,
  }).catch((error) => {
    // esbuild has already printed the errors that it lists.
    throw error.errors ? new Failure(`${name}.js did not build.`) : error;
  });
};

/** @param {string} name */
async function copyModule(name) {
  const built = join(wasmDir, name, name);
  if (!existsSync(`${built}_bg.wasm`)) {
    throw new Failure(`The ${name} module is not built. Run: node scripts/build-wasm.mjs ${name}`);
  }
  await copyFile(`${built}.js`, join(distDir, `${name}.js`));
  await copyFile(`${built}_bg.wasm`, join(distDir, `${name}.wasm`));
}

const entries = {
  index: bundle("index.ts"),
  // Minifying would drop the comments that tell bundlers to leave its dynamic imports alone.
  worker: bundle("worker/main.ts"),
  capture: bundle("capture/worklet.ts"),
  media: bundle("media/index.ts", { minify: true, legalComments: "eof" }),
  cpu: copyModule,
  "cpu-relaxed": copyModule,
  webgpu: copyModule,
  template: copyModule,
  grammar: copyModule,
  types: () => runTool("tsc", ["--project", "tsconfig.build.json"]),
};

await main(async (names) => {
  const chosen = pick(entries, names);
  if (names.length === 0) await rm(distDir, { recursive: true, force: true });
  await mkdir(distDir, { recursive: true });
  for (const [name, make] of chosen) await make(name);
});
