// The package as users get it: `npm pack`'s tarball, installed into an empty app.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import { runTool } from "../../scripts/lib/process.mjs";
import { ensureRuntime } from "../../scripts/lib/programs.mjs";
import { pack } from "../../scripts/lib/tarball.mjs";
import { launch, SAMPLE, words } from "../support/index.mjs";

const { dir, tarball, remove } = await pack();
const write = (file, text) => writeFileSync(join(dir, file), text);
const options = {
  cwd: dir,
  encoding: "utf8",
  env: { ...process.env, SOTTO_CACHE: join(dir, "cache") },
  timeout: 300_000,
};
const inApp = (program, ...args) => execFileSync(program, args, options);

before(() => {
  write("package.json", '{ "private": true, "type": "module" }');
  inApp("npm", "install", "--offline", tarball);
});

after(() => remove());

test("it installs no other package", () => {
  const installed = readdirSync(join(dir, "node_modules")).filter((name) => name[0] !== ".");
  assert.deepEqual(installed, ["sotto"]);
});

test("its README and docs link only to files that it holds", () => {
  const folder = join(dir, "node_modules/sotto");
  const pages = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".md"));
  const links = pages.flatMap((page) => {
    const prose = readFileSync(join(folder, page), "utf8").replaceAll(/```.*?```|`.*?`/gs, "");
    const found = prose.matchAll(/(?:\]\(|(?:src|href)=")(?!\w+:|#)([^)"#]+)/g);
    return Array.from(found, ([, path]) => ({ page, path }));
  });
  assert.ok(links.some(({ page }) => page === "README.md"));
  const dead = links.filter(({ page, path }) => !existsSync(join(folder, dirname(page), path)));
  assert.deepEqual(dead, []);
});

test("importing it in Node has no side effects", () => {
  write(
    "import.js",
    `const before = new Set(Reflect.ownKeys(globalThis));
    let requests = 0;
    globalThis.fetch = () => requests++;
    const { loadTranscriber, models } = await import("sotto");
    await import("sotto/openai");
    await import("sotto/web-speech");
    const stored = [await models.list(), await models.has("/model.gguf")];
    const globals = Reflect.ownKeys(globalThis).filter((key) => !before.has(key)).map(String);
    const timers = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout");
    console.log(JSON.stringify({ load: typeof loadTranscriber, globals, requests, timers, stored }));`,
  );
  const seen = JSON.parse(inApp(process.execPath, "import.js"));
  assert.deepEqual(seen, {
    load: "function",
    globals: [],
    requests: 0,
    timers: [],
    stored: [[], false],
  });
});

/** It leaves its models loaded, and so shows that they let a script end. */
async function useEach({ loadChat, loadEmbedder, loadTranscriber }, hub, audio) {
  const options = { hub, device: "cpu" };
  const { text, language } = await (await loadTranscriber(undefined, options)).transcribe(audio);
  const chat = await loadChat("HuggingFaceTB/SmolLM2-135M-Instruct", options);
  const question = [{ role: "user", content: "What is the capital of France?" }];
  const reply = await chat.generate(question, { maxTokens: 7, temperature: 0 });
  const json = await chat.generate(question, {
    temperature: 0,
    jsonSchema: { enum: ["Paris", "Rome"] },
  });
  const [vector] = await (await loadEmbedder(undefined, { ...options, dtype: "f32" })).embed([
    text,
  ]);
  return { text, language, reply: reply.text, json: json.text, vector: [...vector] };
}

test("Node, Bun and Deno transcribe, chat and embed as a browser does", async (t) => {
  const app = await launch();
  t.after(app.close);
  const [hub, audio] = [`${app.url}/hub`, app.mount("/sample.ogg", SAMPLE.audio)];
  const call = (from, file) =>
    `(${useEach})(await import("${from}"), "${hub}", ${JSON.stringify(file)})`;
  const { vector, ...expected } = await app.page.evaluate(
    `(async () => ${call("/sotto/index.js", audio)})()`,
  );
  assert.deepEqual(words(expected.text), SAMPLE.words);
  write("use.js", `console.log(JSON.stringify(await ${call("sotto", SAMPLE.audio)}));`);
  const runtimes = [
    [process.execPath],
    [await ensureRuntime("bun")],
    [await ensureRuntime("deno"), "run", "-A"],
  ];
  for (const [program, ...args] of runtimes) {
    const { stdout } = await promisify(execFile)(program, [...args, "use.js"], options);
    const { vector: own, ...seen } = JSON.parse(stdout);
    assert.deepEqual([seen, own.length], [expected, vector.length], program);
    assert.ok(
      own.every((value, at) => Math.abs(value - vector[at]) < 1e-5),
      program,
    );
  }
  const command = ["--offline", "sotto", "transcribe", SAMPLE.audio, "--hub", hub];
  assert.deepEqual(
    words((await promisify(execFile)("npx", command, options)).stdout),
    SAMPLE.words,
  );
});

test("its types stand alone in a strict app", async () => {
  write(
    "typed.ts",
    `import { loadTranscriber } from "sotto";
    import { convertModel } from "sotto/node";
    import { createFetch } from "sotto/openai";
    import { useDictation } from "sotto/react";
    import { SpeechRecognition } from "sotto/web-speech";
    export const local: typeof fetch = createFetch({ transcriber: loadTranscriber });
    export const said: string = useDictation().text;
    new SpeechRecognition().addEventListener("result", (event) => event.results[0][0].transcript);
    export const path: string = (await convertModel("openai/whisper-tiny")).path;
    const transcriber = await loadTranscriber();
    export const text: string = (await transcriber.transcribe(new Blob())).text;
    // @ts-expect-error: a number is not audio
    transcriber.transcribe(1);`,
  );
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2022" };
  write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["typed.ts"] }));
  await assert.doesNotReject(runTool("tsc", ["--project", dir]));
});
