// The package as users get it: `npm pack`'s tarball, installed into an empty app.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import * as vite from "vite";
import { hubPlugin } from "../../scripts/lib/hub.mjs";
import { run, runTool } from "../../scripts/lib/process.mjs";
import { launch, SAMPLE, words } from "../support/index.mjs";

const dir = realpathSync(mkdtempSync(join(tmpdir(), "sotto-app-")));
const write = (file, text) => writeFileSync(join(dir, file), text);
const inApp = (program, ...args) => execFileSync(program, args, { cwd: dir, encoding: "utf8" });
const viteOptions = { root: dir, configFile: false, logLevel: "error" };

/** A page that transcribes the clip beside it. Ogg, so that the media decoder is needed too. */
const pageImporting = (specifier) => `<!doctype html>
<link rel="icon" href="data:,">
<script type="module">
  import { loadTranscriber } from "${specifier}";
  window.transcribe = async () => {
    const transcriber = await loadTranscriber(undefined, { hub: "/hub" });
    const { text } = await transcriber.transcribe(new URL("./clip.ogg", import.meta.url));
    return text;
  };
</script>`;

let app;

before(async () => {
  write("package.json", '{ "private": true, "type": "module" }');
  write("index.html", pageImporting("sotto"));
  write("plain.html", pageImporting("./node_modules/sotto/pkg/dist/index.js"));
  copyFileSync(SAMPLE.audio, join(dir, "clip.ogg"));
  await run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", dir]);
  const tarball = readdirSync(dir).find((file) => file.endsWith(".tgz"));
  inApp("npm", "install", "--offline", `./${tarball}`);
  app = await launch();
});

after(async () => {
  await app?.close();
  rmSync(dir, { recursive: true });
});

async function assertTranscribes(url) {
  const page = await app.newPage(url);
  try {
    assert.deepEqual(words(await page.evaluate(() => window.transcribe())), SAMPLE.words);
    assert.deepEqual(app.errors, []);
  } finally {
    await page.close();
  }
}

test("it installs no other package", () => {
  const installed = readdirSync(join(dir, "node_modules")).filter((name) => name[0] !== ".");
  assert.deepEqual(installed, ["sotto"]);
});

test("importing it in Node has no side effects", () => {
  write(
    "import.js",
    `const before = new Set(Reflect.ownKeys(globalThis));
    let requests = 0;
    globalThis.fetch = () => requests++;
    const { loadTranscriber } = await import("sotto");
    const globals = Reflect.ownKeys(globalThis).filter((key) => !before.has(key)).map(String);
    const timers = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout");
    console.log(JSON.stringify({ load: typeof loadTranscriber, globals, requests, timers }));`,
  );
  const seen = JSON.parse(inApp(process.execPath, "import.js"));
  assert.deepEqual(seen, { load: "function", globals: [], requests: 0, timers: [] });
});

test("its types stand alone in a strict app", async () => {
  write(
    "typed.ts",
    `import { loadTranscriber } from "sotto";
    const transcriber = await loadTranscriber();
    export const text: string = (await transcriber.transcribe(new Blob())).text;
    // @ts-expect-error: a number is not audio
    transcriber.transcribe(1);`,
  );
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2022" };
  write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["typed.ts"] }));
  await assert.doesNotReject(runTool("tsc", ["--project", dir]));
});

test("it transcribes from a static server, asking only for its own files and the model", async () => {
  app.mount("/plain", dir);
  await assertTranscribes("/plain/plain.html");
  const own = /^\/(plain\/node_modules\/sotto\/pkg\/dist|hub\/openai\/whisper-tiny)\//;
  const others = app.requests
    .map(({ path }) => path)
    .filter((path) => !own.test(path) && path !== "/");
  assert.deepEqual(new Set(others), new Set(["/plain/plain.html", "/plain/clip.ogg"]));
});

test("it transcribes after a Vite build", async () => {
  await vite.build({ ...viteOptions, base: "/built/" });
  await assertTranscribes(app.mount("/built/", join(dir, "dist")));
});

test("it transcribes from Vite's dev server", async (t) => {
  const server = await vite.createServer({ ...viteOptions, plugins: [hubPlugin] });
  t.after(() => server.close());
  await server.listen();
  await assertTranscribes(server.resolvedUrls.local[0]);
});
