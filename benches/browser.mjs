// A page with a model loaded, and the clips to give it.

import { readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { distDir, root } from "../scripts/lib/paths.mjs";
import { convert, launch } from "../tests/support/index.mjs";

/** @typedef {{ path: string, name: string, text?: string, language?: string }} Clip */

/**
 * @param {string[]} paths Files, and folders with a manifest.
 * @returns {Clip[]}
 */
export function listClips(paths) {
  return paths.flatMap((given) => {
    const path = resolve(given);
    if (!statSync(path).isDirectory()) return [{ path, name: basename(path) }];
    const lines = readFileSync(join(path, "manifest.jsonl"), "utf8").trim().split("\n");
    const rows = lines.map((line) => JSON.parse(line));
    return rows.map((row) => ({ ...row, path: join(path, row.file), name: row.file }));
  });
}

/**
 * @param {Clip} clip
 * @param {number} gain In decibels.
 * @returns {Promise<string>} The path of its samples: 32-bit floats, mono, 16 kHz.
 */
export function toSamples({ path }, gain) {
  const filter = `aformat=flt,volume=${gain}dB`;
  return convert(path, "f32", ["-af", filter, "-ac", "1", "-ar", "16000", "-f", "f32le"]);
}

/**
 * Calls `use` with a function that runs one of page.mjs's exports on a file.
 * @template T
 * @param {import("./run.mjs").Settings} settings
 * @param {(run: (name: string, path: string, more?: object) => Promise<any>, app: any) => Promise<T>} use
 * @returns {Promise<T>}
 */
export async function withModel({ model, dtype, device, plain, options, contextLength }, use) {
  const app = await launch({ mounts: { "/page.mjs": join(root, "benches/page.mjs") } });
  /** @type {(name: string, ...args: unknown[]) => Promise<any>} */
  const call = (name, ...args) =>
    app.page.evaluate(
      async ([name, args]) => (await import("/page.mjs"))[name](...args),
      [name, args],
    );
  try {
    for (const kind of plain ? ["js", "wasm"] : []) {
      app.mount(`/sotto/cpu-relaxed.${kind}`, join(distDir, `cpu.${kind}`));
    }
    const source = model.endsWith(".gguf") ? app.mount("/model.gguf", resolve(model)) : model;
    const loadMs = await call("load", source, { dtype, device, contextLength, hub: "/hub" });
    console.log(`${model} loaded in ${Math.round(loadMs)} ms`);
    return await use((name, path, more) => call(name, app.mount("/audio", path), options, more), {
      ...app,
      call,
    });
  } finally {
    await app.close();
  }
}
