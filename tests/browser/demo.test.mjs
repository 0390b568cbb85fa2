// The demo, built as it is for deployment and served under a sub-path.

import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { build } from "vite";
import { root } from "../../scripts/lib/paths.mjs";
import { convert, fakeMicrophone, launch, SAMPLE, words } from "../support/index.mjs";

const DEMO = "/some/folder/";
let outDir;
let app;

before(async () => {
  outDir = await mkdtemp(join(tmpdir(), "sotto-demo-"));
  await build({ root: join(root, "www"), logLevel: "error", build: { outDir } });
  const flags = fakeMicrophone(await convert(SAMPLE.audio, "wav"));
  app = await launch({ flags, mounts: { [DEMO]: outDir } });
});

after(async () => {
  await app?.close();
  await rm(outDir, { recursive: true });
});

async function open(t, query = "?hub=/hub") {
  const page = await app.newPage(DEMO + query);
  // Long enough to download the model.
  page.setDefaultTimeout(180_000);
  t.after(() => page.close());
  return page;
}

const press = (page, name) => page.getByRole("button", { name }).click();
const idle = (page) => page.waitForSelector("body[data-state=idle]");
const shown = async (page) =>
  words((await page.locator("#transcript p").allInnerTexts()).join(" "));

async function assertDone(page) {
  await idle(page);
  assert.deepEqual(await page.getByRole("alert").allInnerTexts(), []);
  assert.match(await page.textContent("#status"), /^Done/);
  assert.deepEqual(app.errors, []);
}

test("the sample is transcribed, with the device and the time taken", async (t) => {
  const page = await open(t);
  await press(page, "Try a sample");
  await assertDone(page);
  assert.deepEqual(await shown(page), SAMPLE.words);
  assert.match(await page.textContent("#status"), /^Done in [\d.]+ s$/);
  assert.match(await page.textContent("#device"), /^(CPU|WebGPU)$/);
});

test("recording shows words while it listens, and settles them on Stop", async (t) => {
  const page = await open(t);
  await press(page, "Record");
  await page.locator("#transcript").getByText("computer").or(page.getByRole("alert")).waitFor();
  assert.equal(await page.textContent("#status"), "Listening", await page.textContent("#error"));
  await press(page, "Stop");
  await assertDone(page);
  assert.ok((await shown(page)).includes("computer"));
  assert.equal((await page.locator(".unsettled").allTextContents()).join(""), "");
});

test("a file that is not audio gives a coded error, and the next file works", async (t) => {
  const page = await open(t);
  const buffer = Buffer.from("These are notes, not sound.\n".repeat(100));
  await page.setInputFiles("#file", { name: "notes.mp3", mimeType: "audio/mpeg", buffer });
  await idle(page);
  assert.equal(await page.textContent("#error-code"), "unsupported-audio");
  await page.setInputFiles("#file", SAMPLE.audio);
  await assertDone(page);
  assert.deepEqual(await shown(page), SAMPLE.words);
});

test("Cancel ends a download that has stalled", async (t) => {
  const requested = new Promise((resolve) => app.mount("/stalled", resolve));
  const page = await open(t, "?hub=/stalled");
  await press(page, "Try a sample");
  await Promise.race([requested, idle(page)]);
  await press(page, "Cancel");
  await idle(page);
  assert.equal(await page.textContent("#status"), "Cancelled");
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("a hub on another origin is refused", async (t) => {
  const elsewhere = app.url.replace("127.0.0.1", "localhost");
  const page = await open(t, `?hub=${elsewhere}/elsewhere`);
  await press(page, "Try a sample");
  await idle(page);
  assert.match(await page.textContent("#error-message"), /another site/);
  assert.ok(!app.requests.some(({ path }) => path.startsWith("/elsewhere")));
});
