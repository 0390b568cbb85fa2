// The apps in examples/, installed from the tarball and used through their own controls.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pack } from "../../scripts/lib/tarball.mjs";
import { installExample } from "../support/example.mjs";
import { convert, fakeMicrophone, launch, SAMPLE, words } from "../support/index.mjs";
import { documentedHeaders, serveStrictly } from "../support/policy.mjs";
import { serveRemoteHosts } from "../support/remote-hosts.mjs";

// A busy machine drops a little of a microphone's audio, so any of these will do.
const HEARD = /you say|into text|your own|computer/i;
const LIMIT = { timeout: 180_000 };

const packed = await pack();
const install = (name, options) => installExample(name, packed.dir, options);
const examples = {
  plain: install("plain"),
  vite: install("vite-react", { build: ["--base", "/app/"] }),
  vite7: install("vite-react", { versions: ["vite@7.3.8", "@vitejs/plugin-react@5.2.0"] }),
  next: install("next", { build: [] }),
  webpack: install("webpack", { build: [] }),
};
// An app that does not install or build fails only its own tests.
await Promise.allSettled(Object.values(examples));

let hosts;
let app;

before(async () => {
  hosts = await serveRemoteHosts();
  const microphone = fakeMicrophone(await convert(SAMPLE.audio, "wav"), { loop: true });
  app = await launch({ flags: [...hosts.flags, ...microphone] });
});

after(async () => {
  await app?.close();
  await hosts?.close();
  packed.remove();
});

async function newPage(t) {
  const page = await app.newPage();
  t.after(() => page.close());
  page.setDefaultTimeout(60_000);
  return page;
}

/** Opens the app, transcribes a file and dictates. Ogg, so that the media decoder is needed too. */
async function assertWorks(page, url) {
  const [status, text] = [page.getByRole("status"), page.getByRole("log")];
  async function assertReadyAfter(step) {
    await status.filter({ hasNotText: step }).waitFor();
    assert.equal(await status.textContent(), "Ready");
  }
  await page.goto(url);
  await assertReadyAfter(/^(Loading the model)?$/);

  await page.getByLabel("Audio file").setInputFiles(SAMPLE.audio);
  await assertReadyAfter("Transcribing");
  assert.deepEqual(words(await text.textContent()), SAMPLE.words);
  assert.equal(await page.getByRole("progressbar").evaluate(({ position }) => position), 1);

  await page.getByRole("button", { name: "Dictate" }).click();
  const failed = status.filter({ hasNotText: "Listening" });
  await text.filter({ hasText: HEARD }).or(failed).first().waitFor();
  assert.equal(await status.textContent(), "Listening");
  await page.getByRole("button", { name: "Stop" }).click();
  await assertReadyAfter("Listening");
  assert.notDeepEqual(words(await text.textContent()), []);
  assert.deepEqual(app.errors.splice(0), []);
}

test("plain HTML works, asking only for the package's files and the model", LIMIT, async (t) => {
  const { start } = await examples.plain;
  const [page, url] = [await newPage(t), await start(t, "start")];
  const requests = [];
  page.context().on("request", (request) => requests.push(request.url().replace(url, "/")));
  await assertWorks(page, url);
  const own = /^(blob:|\/node_modules\/sotto\/pkg\/dist\/)/;
  const model = /^https:\/\/[^/]+\/(openai\/whisper-tiny\/|.*\/ggml-tiny-q8_0\.bin$)/;
  assert.ok(requests.some((request) => request.endsWith(".wasm")));
  assert.deepEqual(
    requests.filter((request) => !own.test(request) && !model.test(request)),
    ["/", "/main.js"],
  );
});

test("Vite's dev server works", LIMIT, async (t) => {
  const { start } = await examples.vite;
  await assertWorks(await newPage(t), await start(t, "dev"));
});

test("a Vite build works in a subfolder, under the documented policy", LIMIT, async (t) => {
  const { dir } = await examples.vite;
  const headers = documentedHeaders("With the package on your origin");
  const site = await serveStrictly({ headers, mounts: { "/app": join(dir, "dist") } });
  t.after(() => site.close());
  const page = await newPage(t);
  await assertWorks(page, `${site.url}/app/`);
  assert.deepEqual(await site.violations(page), []);
});

test("Vite 7's dev server works, which pre-bundles in another way", LIMIT, async (t) => {
  const { start } = await examples.vite7;
  await assertWorks(await newPage(t), await start(t, "dev"));
});

test("a Next build works, and renders the components on the server", LIMIT, async (t) => {
  const { start } = await examples.next;
  const [page, url] = [await newPage(t), await start(t, "start")];
  assert.match(await (await fetch(url)).text(), /<output>loading</);
  const status = (text) => page.getByRole("status").filter({ hasText: text }).waitFor();
  await page.goto(url);
  await status("ready");
  await page.getByLabel("Audio file").setInputFiles(SAMPLE.audio);
  await page.getByRole("button", { name: "Transcribe" }).click();
  const transcript = page.getByRole("blockquote").filter({ hasText: /./ });
  assert.deepEqual(words(await transcript.textContent()), SAMPLE.words);

  await page.getByRole("button", { name: "Dictate" }).click();
  await page.getByRole("log").filter({ hasText: HEARD }).waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await status("ready");
  assert.deepEqual(app.errors.splice(0), []);
});

test("a webpack build works", LIMIT, async (t) => {
  const { start } = await examples.webpack;
  await assertWorks(await newPage(t), await start(t, "start"));
});
