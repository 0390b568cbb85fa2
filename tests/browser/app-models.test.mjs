// The app never stays on an absent model while another of its kind is stored.

import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { APP, APP_DIR, driver } from "../support/app.mjs";
import { launch, SAMPLE } from "../support/index.mjs";
import { assertLooksRight } from "../support/looks.mjs";
import { Origin } from "../support/origin.mjs";
import { randomGguf, randomLlm } from "../support/random-llm.mjs";
import { randomWhisper } from "../support/random-whisper.mjs";

const HOME = `${APP}?hub=/small#/models`;

const app = await launch({ mounts: { [APP]: APP_DIR } });
after(() => app.close());
afterEach(() => assert.deepEqual(app.errors.splice(0), []));

function host(id, files) {
  const origin = new Origin(files);
  app.mount(`/small/${id}`, origin.handler);
  return origin;
}
host("openai/whisper-tiny", randomWhisper("f32"));
const base = host("openai/whisper-base", randomWhisper("f32"));
const small = host("openai/whisper-small", randomWhisper("f32"));
const { files } = host("HuggingFaceTB/SmolLM2-135M-Instruct", randomLlm("qwen2"));
// The app asks a hub's model for this much context.
const config = { ...JSON.parse(files.get("config.json")), max_position_embeddings: 2048 };
files.set("config.json", Buffer.from(JSON.stringify(config)));

/** A new profile that has downloaded these, and so has the last one chosen. */
async function withModels(t, ...names) {
  const ui = await driver(await app.newPage(HOME));
  ui.page.setDefaultTimeout(60_000);
  t.after(() => ui.page.context().close());
  ui.page.on("dialog", (dialog) => dialog.accept());
  for (const name of names) {
    await ui.press(`Download ${name}`);
    await ui.see(`${name} is running`);
  }
  return ui;
}

const chosen = ({ page }, kind) =>
  page.locator(`label:has([name=${kind}]:checked) strong`).textContent();

async function assertTranscribesOffline(ui) {
  await ui.page.context().setOffline(true);
  await ui.go("Transcribe");
  await ui.choose(SAMPLE.audio);
  await ui.see(ui.page.getByText(/^Done in|^No \w+ \w+ found/).or(ui.page.getByRole("alert")));
  assert.deepEqual(await ui.page.getByRole("alert").allInnerTexts(), []);
}

test("after a tab is closed in a download, the model from before it is chosen", async (t) => {
  const first = await withModels(t, "Whisper tiny", "Whisper base");
  small.next("model.safetensors", { stallAt: 5000 });
  await Promise.all([small.stalled(), first.press("Download Whisper small")]);
  await first.page.close();

  const ui = await driver(await app.newTab(HOME, first.page));
  await ui.see(ui.button("Delete Whisper base"));
  await assertTranscribesOffline(ui);
  await ui.see("Whisper small is not on this device, so Sotto uses Whisper base.");
  await assertLooksRight(ui.page, "replaced");
  await ui.go("Models");
  assert.equal(await chosen(ui, "speech"), "Whisper base");
  await assertLooksRight(ui.page, "models-replaced");
});

test("deleting the chosen model chooses another that is stored", async (t) => {
  const ui = await withModels(t, "Whisper base", "Whisper tiny");
  await ui.press("Delete Whisper tiny");
  await ui.see(ui.button("Download Whisper tiny"));
  assert.equal(await chosen(ui, "speech"), "Whisper base");
  await assertTranscribesOffline(ui);
});

test("deleting one's own model chooses a stored one, and not the default", async (t) => {
  const ui = await withModels(t, "SmolLM2 135M");
  const mine = { name: "mine.gguf", mimeType: "application/octet-stream" };
  await ui.choose({ ...mine, buffer: randomGguf("qwen2") }, 1);
  await Promise.all([ui.page.waitForEvent("dialog"), ui.press("Delete mine.gguf")]);
  await ui.see(
    ui.button("Start SmolLM2 135M").or(ui.page.getByRole("radio", { name: "360M", checked: true })),
  );
  assert.equal(await chosen(ui, "chat"), "SmolLM2 135M");
});

test("a chosen model that cannot be downloaded gives way to a stored one, except in Models", async (t) => {
  const ui = await withModels(t, "Whisper tiny");
  await ui.page.context().setOffline(true);
  await ui.press("Download Whisper base");
  assert.match(await ui.page.getByRole("alert").textContent(), /The download failed/);
  await ui.page.getByRole("radio", { name: "Whisper base" }).check();
  await assertTranscribesOffline(ui);
  await ui.see("Whisper base is not on this device, so Sotto uses Whisper tiny.");
});

test("a model from another hub is not called present, and opens where no hub is named", async (t) => {
  const ui = await withModels(t, "Whisper tiny");
  await ui.page.goto(`${app.url}${APP}?hub=/other#/models`);
  await ui.see("the copy on this device is from another source");
  await ui.see(ui.button("Download Whisper tiny"));
  // An installed app starts so.
  await ui.page.context().setOffline(true);
  await ui.page.goto(`${app.url}${APP}#/models`);
  await ui.see(ui.row("Whisper tiny").getByText(/MB on this device/));
  await assertTranscribesOffline(ui);
});

test("a download that finds storage full says so in sight, and works once there is room", async (t) => {
  const ui = await withModels(t, "Whisper tiny");
  const devtools = await ui.page.context().newCDPSession(ui.page);
  await devtools.send("Storage.overrideQuotaForOrigin", { origin: app.url, quotaSize: 1 });
  await ui.press("Download Whisper base");
  await ui.see(ui.page.locator(".notices").getByText("Whisper base was not saved"));
  assert.equal(await ui.page.getByText("room for").count(), 0);
  await assertLooksRight(ui.page, "models-full");
  await devtools.send("Storage.overrideQuotaForOrigin", { origin: app.url });
  await ui.press("Resume Whisper base");
  await ui.see(ui.row("Whisper base").getByText(/MB on this device/));
  assert.equal(await ui.page.getByText("was not saved").count(), 0);
});

test("a benchmark that is cancelled, disturbed or fails gives no result", async (t) => {
  const ui = await withModels(t);
  await ui.page.getByRole("radio", { name: "Whisper base" }).check();
  async function stall() {
    await ui.go("Benchmark");
    base.next("model.safetensors", { stallAt: 5000, noRanges: true });
    await Promise.all([base.stalled(), ui.press("Measure this device")]);
  }
  await stall();
  await ui.go("Models");
  await ui.press("Cancel Whisper base");
  await ui.see(ui.button("Download Whisper tiny"));

  await stall();
  const other = await driver(await app.newTab(HOME, ui.page));
  await other.press("Download Whisper tiny");
  assert.match(await ui.page.getByRole("alert").textContent(), /The benchmark was stopped/);
  await other.see("Whisper tiny is running");
  await other.page.close();

  await ui.page.goto(`${app.url}${APP}?hub=/nothing#/benchmark`);
  await ui.press("Measure this device");
  assert.match(await ui.page.getByRole("alert").textContent(), /Nothing was measured/);
  assert.equal(await ui.region("Results").count(), 0);
  await assertLooksRight(ui.page, "benchmark-failed");
});

test("a reply that reaches its limit is marked, and a missing voice is asked for once", async (t) => {
  const ui = await withModels(t, "SmolLM2 135M");
  const asked = () => app.requests.filter(({ path }) => path.includes("piper")).length;
  await ui.go("Talk");
  // A model with random weights never finishes.
  const marks = ui.page.getByText("Cut short, at the limit");
  await ui.send("One");
  await marks.first().waitFor();
  assert.match(await ui.page.getByRole("alert").textContent(), /Replies are not read aloud/);
  await assertLooksRight(ui.page, "talk-problem");
  const before = asked();
  await ui.send("Two");
  await marks.nth(1).waitFor();
  assert.deepEqual([before > 0, asked()], [true, before]);
});

test("Dictate does not invite speech before its model has loaded", async (t) => {
  const ui = await withModels(t);
  await ui.page.getByRole("radio", { name: "Whisper small" }).check();
  await ui.go("Dictate");
  small.next("model.safetensors", { stallAt: 5000 });
  await Promise.all([small.stalled(), ui.press("Record")]);
  await ui.see("Do not speak yet");
  await assertLooksRight(ui.page, "dictate-loading");
  await ui.press("Stop");
  await ui.see("Press Record, and speak");
});

test("Parakeet is offered with its credit, and refuses a language before any download", async (t) => {
  const ui = await withModels(t);
  assert.match(
    await ui.row("Parakeet").textContent(),
    /2\.5 GB download.*680 MB.*NVIDIA.*CC BY 4\.0/s,
  );
  await ui.page.getByRole("radio", { name: "Parakeet" }).check();
  await ui.go("Dictate");
  await ui.see(/is by NVIDIA, under CC BY 4\.0/);
  const names = (selector) => ui.page.getByLabel("Language").locator(selector).allTextContents();
  assert.equal((await names("> option")).length, 1 + 25);
  assert.deepEqual(
    (await names("option")).filter((name) => !/^[A-Z]..+/.test(name)),
    [],
  );
  await ui.page.getByLabel("Language").selectOption("Japanese");
  await ui.press("Record");
  assert.match(await ui.page.getByRole("alert").textContent(), /Parakeet does not know Japanese/);
  await assertLooksRight(ui.page, "dictate-problem");
  assert.ok(!app.requests.some(({ path }) => path.includes("parakeet")));
});

test("a microphone that is refused or missing is explained", async (t) => {
  const ui = await withModels(t);
  await ui.go("Dictate");
  for (const [name, title] of [
    ["NotAllowedError", "Sotto may not use the microphone"],
    ["NotFoundError", "The microphone did not start"],
  ]) {
    await ui.page.evaluate((name) => {
      navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException("No.", name));
    }, name);
    await ui.press("Record");
    await ui.page.getByRole("alert").getByText(title).waitFor();
  }
});
