// Builds pkg/dist from pkg/src and pkg/wasm.
//
//   node scripts/build-js.mjs [index|types|worker|capture|media|opus|cpu|cpu-relaxed|webgpu|template|grammar|codecs]...
//
// Each entry is one ES module with no static imports, so it works wherever a user's bundler
// copies it as an asset.

import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile, rm } from "node:fs/promises";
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

/**
 * wasm-bindgen's bindings serve one instance, so they are wrapped in a function, `bind`, that
 * makes new ones.
 * @param {string} name
 */
async function copyModule(name) {
  const built = join(wasmDir, name, name);
  if (!existsSync(`${built}_bg.wasm`)) {
    throw new Failure(`The ${name} module is not built. Run: node scripts/build-wasm.mjs ${name}`);
  }
  await build({
    entryPoints: [`${built}.js`],
    outfile: join(distDir, `${name}.js`),
    format: "iife",
    globalName: "bindings",
    banner: { js: "export function bind() {" },
    footer: { js: "return bindings;}" },
    // It is the default place of a module that is always given.
    define: { "import.meta.url": "undefined" },
    minify: true,
    target: "es2022",
  });
  await copyFile(`${built}_bg.wasm`, join(distDir, `${name}.wasm`));
}

/** @param {string} name */
async function worker(name) {
  const digest = await readFile(join(wasmDir, "cpu-relaxed/inputs.sha256"), "utf8");
  const define = { SOTTO_BUILD: JSON.stringify(digest.slice(0, 16)) };
  // Minifying would drop the comments that tell bundlers to leave its dynamic imports alone.
  await bundle("worker/main.ts", { define })(name);
}

const entries = {
  index: bundle("index.ts"),
  worker,
  capture: bundle("capture/worklet.ts"),
  media: bundle("media/index.ts", { minify: true }),
  // libopus logs each bad packet, which the transcript reports as a gap.
  opus: bundle("media/decoders/libopus.ts", { minify: true, charset: "utf8", drop: ["console"] }),
  cpu: copyModule,
  "cpu-relaxed": copyModule,
  webgpu: copyModule,
  template: copyModule,
  grammar: copyModule,
  codecs: copyModule,
  types: () => runTool("tsc", ["--project", "tsconfig.build.json"]),
};

await main(async (names) => {
  const chosen = pick(entries, names);
  if (names.length === 0) await rm(distDir, { recursive: true, force: true });
  await mkdir(distDir, { recursive: true });
  for (const [name, make] of chosen) await make(name);
});
