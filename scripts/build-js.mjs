// Builds pkg/dist from pkg/src and pkg/wasm.
//
//   node scripts/build-js.mjs [scripts|types|cpu-relaxed|template|codecs|cpu|grammar|webgpu]...
//
// The CLI and the adapters import the library. Each other entry is one ES module with no static imports,
// so it works wherever a user's bundler copies it as an asset.

import { existsSync } from "node:fs";
import { copyFile, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { manifest } from "./lib/dependencies.mjs";
import { lexiconJson } from "./lib/lexicon.mjs";
import { kernelsDigest, MODULES } from "./lib/modules.mjs";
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

/** @type {import("esbuild").Plugin} */
const nodePlatform = {
  name: "node-platform",
  setup(build) {
    const path = join(root, "pkg/src/platform/node/index.ts");
    build.onResolve({ filter: /\/platform\/index\.js$/ }, () => ({ path }));
  },
};
const FOR_NODE = { platform: "node", plugins: [nodePlatform] };

/**
 * Minifying its whitespace would drop the comments that tell bundlers to leave its dynamic imports alone.
 * @param {import("esbuild").BuildOptions} [options]
 * @returns {(name: string) => Promise<void>}
 */
const worker = (options) => async (name) => {
  const define = { SOTTO_BUILD: JSON.stringify((await kernelsDigest()).slice(0, 16)) };
  await bundle("worker/main.ts", {
    define,
    ignoreAnnotations: true,
    minifySyntax: true,
    minifyIdentifiers: true,
    ...options,
  })(name);
};

/**
 * An entry point on top of the library. It is built once for each of the library's two files, and
 * imports that by its path, so that a page needs no import map.
 * @param {import("esbuild").BuildOptions} [options]
 * @returns {(name: string) => Promise<void>}
 */
const adapter = (options) => async (name) => {
  const own = ["index.js", "sotto-error.js"].map((file) => join(root, "pkg/src", file));
  for (const [file, library] of [
    [name, "./index.js"],
    [`node-${name}`, "./node.js"],
  ]) {
    /** @type {import("esbuild").Plugin["setup"]} */
    const setup = (build) =>
      build.onResolve({ filter: /\/(index|sotto-error)\.js$/ }, ({ path, resolveDir }) =>
        own.includes(join(resolveDir, path)) ? { path: library, external: true } : undefined,
      );
    await bundle(`${name}/index.ts`, { plugins: [{ name: "library", setup }], ...options })(file);
  }
};

const SCRIPTS = {
  // With its whitespace would go the comments that let a bundler leave unused parts out.
  index: bundle("index.ts", { minifySyntax: true, minifyIdentifiers: true }),
  worker: worker(),
  capture: bundle("capture/worklet.ts"),
  // Minifying its whitespace would drop those comments too.
  media: bundle("media/index.ts", { minifySyntax: true, minifyIdentifiers: true }),
  async english(/** @type {string} */ name) {
    const define = { SOTTO_LEXICON: JSON.stringify(await lexiconJson()) };
    await bundle("english/index.ts", { define, minify: true, charset: "utf8" })(name);
  },
  node: bundle("node.ts", FOR_NODE),
  "node-worker": worker(FOR_NODE),
  "node-media": bundle("media/index.ts", { ...FOR_NODE, minify: true }),
  "node-proxy": bundle("platform/node/proxy.ts", {
    ...FOR_NODE,
    minify: true,
    // undici is CommonJS, and requires Node's own modules.
    banner: {
      js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);',
    },
  }),
  cli: bundle("cli/main.ts", {
    platform: "node",
    plugins: [
      {
        name: "library",
        setup: (build) =>
          build.onResolve({ filter: /\/node\.js$/ }, () => ({ path: "./node.js", external: true })),
      },
    ],
    define: { SOTTO_VERSION: JSON.stringify(manifest(".").version) },
  }),
  "web-speech": adapter(),
  openai: adapter(),
  react: adapter({ external: ["react"], banner: { js: '"use client";' } }),
  // libopus logs each bad packet, which the transcript reports as a gap.
  opus: bundle("media/decoders/libopus.ts", {
    minify: true,
    charset: "utf8",
    drop: ["console"],
    // Its decoders for workers, which are not used, extend a class that Node lacks.
    define: { Worker: "Object" },
  }),
};

const entries = {
  async scripts() {
    for (const [name, make] of Object.entries(SCRIPTS)) await make(name);
  },
  ...Object.fromEntries(Object.keys(MODULES).map((name) => [name, copyModule])),
  types: () => runTool("tsc", ["--project", "tsconfig.build.json"]),
};

await main(async (names) => {
  const chosen = pick(entries, names);
  if (names.length === 0) await rm(distDir, { recursive: true, force: true });
  await mkdir(distDir, { recursive: true });
  for (const [name, make] of chosen) await make(name);
});
