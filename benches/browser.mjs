// A page with a model loaded, and the clips to give it.

import { readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { distDir, root } from "../scripts/lib/paths.mjs";
import { Failure } from "../scripts/lib/process.mjs";
import { convert, ISOLATED, launch, WEBGPU } from "../tests/support/index.mjs";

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

/** @type {(settings: import("./run.mjs").Settings) => string[]} */
export const gpuFlags = ({ flags }) => [...WEBGPU, "--enable-gpu", ...flags];

/**
 * @param {Awaited<ReturnType<typeof launch>>} app
 * @returns {Promise<{ name: string, software: boolean, features: string }>}
 */
export function adapterOf(app) {
  return app.page.evaluate(async () => {
    const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
    if (!adapter) throw new Error("Chromium offers no WebGPU adapter.");
    const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
    const name = `${vendor} ${architecture} ${description}`.trim();
    const offered = [...adapter.features, ...navigator.gpu.wgslLanguageFeatures];
    const features = offered.filter((one) => /^(shader-f16|subgroups|packed_4x8.*)$/.test(one));
    const software = isFallbackAdapter || /swiftshader|llvmpipe|basic render/i.test(name);
    return { name, software, features: features.join(" ") };
  });
}

/**
 * @typedef {object} Session
 * @property {import("./run.mjs").Variant} variant
 * @property {number} loadMs
 * @property {(name: string, ...args: unknown[]) => Promise<any>} call Runs an export of page.mjs.
 * @property {(name: string, path: string, more?: object) => Promise<any>} run The same, on a file.
 * @property {(url: string, path: string) => string} mount
 * @property {() => Promise<number>} peakBytes The most resident memory that the renderer has had.
 */

/**
 * Loads the model once for each variant, each in a browser of its own. An idle one takes no time
 * from the others, so their runs can take turns and meet the same noise.
 * @template T
 * @param {import("./run.mjs").Settings} settings
 * @param {(...sessions: Session[]) => Promise<T>} use
 * @returns {Promise<T>}
 */
export async function withModels(settings, use) {
  const [apps, sessions] = [[], []];
  try {
    for (const variant of settings.variants) {
      const mounts = { "/page.mjs": join(root, "benches/page.mjs") };
      const onCpu = settings.device === "cpu";
      const flags = onCpu ? settings.flags : gpuFlags(settings);
      apps.push(await launch({ mounts, headers: ISOLATED, flags }));
      if (!onCpu && !settings.rehearse && (await adapterOf(apps.at(-1))).software) {
        throw new Failure("The only WebGPU adapter is a software one. See docs/webgpu.md.");
      }
      sessions.push(await load(apps.at(-1), variant, settings));
    }
    return await use(...sessions);
  } finally {
    await Promise.all(apps.map((app) => app.close()));
  }
}

/**
 * @param {Awaited<ReturnType<typeof launch>>} app
 * @param {import("./run.mjs").Variant} variant
 * @param {import("./run.mjs").Settings} settings
 * @returns {Promise<Session>}
 */
async function load(app, variant, { model, device, options, contextLength, kind, quantized }) {
  /** @type {Session["call"]} */
  const call = (name, ...args) =>
    app.page.evaluate(
      async ([name, args]) => (await import("/page.mjs"))[name](...args),
      [name, args],
    );
  const { dtype, threads, plain, maxBatchSize } = variant;
  if (variant.dist) app.mount("/sotto", resolve(variant.dist));
  if (quantized) {
    const name = `ggml-${model.replace(/.*whisper-/, "")}-q8_0.bin`;
    app.mount(`/hub/ggerganov/whisper.cpp/resolve/main/${name}`, resolve(quantized));
  }
  for (const suffix of plain ? ["js", "wasm"] : []) {
    app.mount(`/sotto/cpu-relaxed.${suffix}`, join(distDir, `cpu.${suffix}`));
  }
  const source = model.endsWith(".gguf") ? app.mount("/model.gguf", resolve(model)) : model;
  const loadMs = await call(
    "load",
    source,
    { dtype, threads, device, contextLength, batching: { maxBatchSize }, hub: "/hub" },
    kind,
  );
  console.error(`${model} (${variant.name}) loaded in ${Math.round(loadMs)} ms`);
  return {
    variant,
    loadMs: Math.round(loadMs),
    call,
    mount: app.mount,
    run: (name, path, more) => call(name, app.mount("/audio", path), options, more),
    peakBytes: () => peakBytes(app.page.context().browser()),
  };
}

/**
 * Runs `measure` on each session in turn, `rounds` times over.
 * @template T
 * @param {Session[]} sessions
 * @param {number} rounds
 * @param {(session: Session, round: number) => Promise<T>} measure
 * @returns {Promise<T[][]>} Each session's results.
 */
export async function inTurns(sessions, rounds, measure) {
  const results = sessions.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, session] of sessions.entries()) {
      results[index].push(await measure(session, round));
    }
  }
  return results;
}

/**
 * Read from Linux's /proc, and NaN elsewhere.
 * @param {import("playwright-core").Browser} browser
 * @returns {Promise<number>}
 */
export async function peakBytes(browser) {
  if (process.platform !== "linux") return Number.NaN;
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const peaks = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1]);
  return 1024 * Math.max(...peaks.map(Number));
}
