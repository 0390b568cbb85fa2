// The app's views. The tests share one profile and its models, so they run in order.

import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { APP, APP_DIR, driver, HOME, putRecords } from "../support/app.mjs";
import { withDevices } from "../support/app-devices.mjs";
import { fixture } from "../support/chat.mjs";
import { convert, launch, SAMPLE, words } from "../support/index.mjs";
import { assertLooksRight } from "../support/looks.mjs";
import { randomGguf } from "../support/random-llm.mjs";

const MARKUP = "<img src=x onerror=alert(1)>";
const VIEWS = ["Dictate", "Transcribe", "Talk", "Library", "Models", "Benchmark"];

const app = await launch({ mounts: { [APP]: APP_DIR }, path: HOME, onDisk: true });
after(() => app.close());
afterEach(() => assert.deepEqual(app.errors.splice(0), []));
const { page, button, press, go, see, region, choose, send, row, ...ui } = await driver(app.page);
const devices = await withDevices(page);
await page.reload();
await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
page.on("dialog", (dialog) => dialog.accept());

const file = (name, buffer) => ({ name, mimeType: "application/octet-stream", buffer });
const clipboard = () => page.evaluate(() => navigator.clipboard.readText());

async function exported(format) {
  return (await ui.exported(format)).map(String);
}

test("each view is reached by keyboard, and gives sizes before any download", async () => {
  await see("Whisper tiny (44 MB)");
  for (const name of VIEWS) {
    await page.getByRole("navigation").getByRole("link", { name }).press("Enter");
    await see(page.getByRole("heading", { level: 1, name }));
    await assertLooksRight(page, `empty-${name}`);
  }
  assert.ok(!app.requests.some(({ path }) => path.startsWith("/hub")));
});

test("a download that has stalled can be cancelled, and another site's hub is refused", async () => {
  const requested = new Promise((resolve) => app.mount("/stalled", resolve));
  const stalled = await driver(await app.newTab(`${APP}?hub=/stalled#/transcribe`));
  await stalled.press("Try a sample");
  await requested;
  await stalled.press("Cancel Whisper tiny");
  await stalled.see("Cancelled");
  await stalled.go("Models");
  await stalled.press("Download Whisper base");
  await assertLooksRight(stalled.page, "downloading");
  await stalled.press("Cancel Whisper base");
  await stalled.see(stalled.page.getByRole("radio", { name: "Whisper tiny", checked: true }));
  const elsewhere = app.url.replace("127.0.0.1", "localhost");
  await stalled.page.goto(`${app.url}${APP}?hub=${elsewhere}/elsewhere`);
  await stalled.press("Record");
  assert.match(await stalled.page.getByRole("alert").textContent(), /another site/);
  assert.ok(!app.requests.some(({ path }) => path.startsWith("/elsewhere")));
  await stalled.page.close();
});

test("dropped files are transcribed in turn, past a bad one and a cancelled one", async () => {
  await go("Transcribe");
  const long = await convert(SAMPLE.audio, "wav", ["-af", "aloop=loop=40:size=2e6", "-ar", "8000"]);
  const urls = {
    "notes.mp3": app.mount("/notes", Buffer.from("These are notes, not sound.\n".repeat(100))),
    "long.wav": app.mount("/long", long),
    [`${MARKUP}.ogg`]: app.mount("/sample", SAMPLE.audio),
  };
  await page.evaluate(async (urls) => {
    const dataTransfer = new DataTransfer();
    for (const [name, url] of Object.entries(urls)) {
      dataTransfer.items.add(new File([await (await fetch(url)).blob()], name));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, urls);
  await see(row("notes.mp3").getByText("No sound can be read from this file"));
  await see(row("long.wav").filter({ hasText: /about \d+:\d\d left.*Everything/s }));
  await press("Cancel long.wav");
  await see(row(MARKUP).getByText(/^Done in/));
  await see(row("long.wav").getByText("The text so far is kept"));
  await assertLooksRight(page, "files");
  await row("notes.mp3").getByText("Details").click();
  await see(row("notes.mp3").getByText("unsupported-audio"));
  await press("Remove notes.mp3 from the list");
  await row("notes.mp3").waitFor({ state: "detached" });
});

test("a click on a word seeks to it, and the word that is playing is lit", async () => {
  await page.getByRole("link", { name: `Open ${MARKUP}` }).click();
  const [transcript, position] = [region("Transcript"), page.getByRole("slider")];
  await see(transcript.locator("p"));
  assert.deepEqual(words((await transcript.locator("p").allInnerTexts()).join(" ")), SAMPLE.words);
  await transcript.getByText("computer").click();
  assert.match(await page.locator(".lit").textContent(), /^computer/);
  const time = Number(await position.inputValue());
  assert.ok(time > 2 && time < 4, `${time}`);
  await assertLooksRight(page, "transcript");
  await press("Play");
  await see(page.locator(".lit", { hasText: /anyone|else|listening/ }));
  await position.press("Home");
  await see(page.locator(".lit", { hasText: /Everything|say|turned/ }));
  await press("Pause");
});

test("a correction keeps the other words' times, outlives a reload, and is exported", async () => {
  const wordsIn = async () => JSON.parse((await exported("JSON"))[1]).segments[0].words;
  const before = await wordsIn();
  await press("Correct the line at 0:00");
  const field = page.getByRole("textbox");
  await field.fill((await field.inputValue()).replace("text", "<b>plain</b> words"));
  await field.press("Enter");
  await page.reload();
  await see("<b>plain</b>");
  await see(button("Play"));

  const [at, now] = [before.findIndex(({ text }) => text.includes("text")), await wordsIn()];
  assert.deepEqual(now.toSpliced(at, 2), before.toSpliced(at, 1));
  assert.deepEqual([now[at].start, now[at + 1].end], [before[at].start, before[at].end]);
  const [name, text] = await exported("TXT");
  assert.match(name, /onerror=alert\(1\).?\.txt$/);
  assert.match(text, /^Everything you say is turned into <b>plain<\/b> words on/);
  assert.match((await exported("SRT"))[1], /^1\n00:00:00,\d{3} --> .*plain/s);
  assert.match((await exported("VTT"))[1], /^WEBVTT.*&lt;b.*plain/s);
  await press("Copy");
  await see(button("Copied"));
  assert.equal(await clipboard(), text.trimEnd());
});

test("another tab sees a correction, and an open one is saved by a reload", async () => {
  const other = await driver(await app.newTab(page.url()));
  await other.see("<b>plain</b>");
  await page.bringToFront();
  await press("Correct the line at 0:00");
  await page.getByRole("textbox").press("End");
  await page.keyboard.type(" Indeed.");
  await page.reload();
  await see("Indeed.");
  await press("Correct the line at 0:00");
  await page.getByRole("textbox").fill("Quite plain.");
  await page.keyboard.press("Enter");
  await other.see("Quite");
  await other.page.close();
});

test("a typed question is answered from the notes, with where its time went", async () => {
  await go("Talk");
  await page.getByText("Add some to answer from").click();
  const note = "The spare key is under the blue flowerpot.\nThe bins are emptied on Tuesdays.";
  await page.getByRole("textbox", { name: "New note" }).fill(note);
  await press("Add note");
  await page.waitForFunction(() => document.activeElement.matches(".notes form"));
  await send("Where is the spare key?");
  await see(page.locator(".timing"));
  assert.match(await page.locator(".assistant > p").textContent(), /flowerpot/);
  assert.deepEqual(await page.locator("blockquote").allTextContents(), [note.split("\n")[0]]);
  assert.match(await page.locator(".timing").textContent(), /to answer.*reading \d.*writing \d/s);

  await send(`Count to a hundred. ${MARKUP}`);
  await see(page.locator(".assistant", { has: button("Stop the reply"), hasNotText: "Thinking" }));
  await send("When are the bins emptied?");
  await see(page.locator(".assistant:last-child .timing"));
  assert.match(await page.locator(".user").nth(1).textContent(), /<img src=x/);
  assert.match(await page.locator(".assistant > p").last().textContent(), /Tuesday/);
  await assertLooksRight(page, "talk");
});

test("a reload keeps the chat and a typed message, and no note is embedded again", async () => {
  const note = "Plumber:\n555 0142\n\nPacking list\n- tent\n- stove\n- a red kettle";
  await page.getByRole("textbox", { name: "New note" }).fill(note);
  await press("Add note");
  // Polled, since the vectors are stored in the background.
  while ((await devices.stored("embeddings")).length < 2) await page.waitForTimeout(100);
  const before = await page.locator(".bubble > p").allInnerTexts();
  await page.getByRole("textbox", { name: "Message" }).fill("What is on the packing list?");
  await page.reload();
  await see(page.locator(".bubble"));
  assert.deepEqual(await page.locator(".bubble > p").allInnerTexts(), before);
  await page.evaluate(() => {
    const isShown = () => document.querySelector("[aria-label='Reading your notes']");
    window.devices.when(isShown).then(
      () => (window.hasReadNotes = true),
      () => {},
    );
  });
  await press("New chat");
  await press("Send");
  await see(page.locator(".timing"));
  assert.match(await page.locator("blockquote").first().textContent(), /Packing.*tent.*kettle/s);
  assert.equal(await page.evaluate(() => window.hasReadNotes), undefined);
});

test("an edited note is read again, with a sign, and answers from its new text", async () => {
  await page.getByRole("link", { name: "Open the note Plumber:" }).click();
  await press("Edit");
  await page.getByRole("textbox").fill("Plumber:\n555 0199");
  await press("Save");
  await go("Talk");
  await press("New chat");
  await page.getByRole("textbox", { name: "New note" }).fill("Bees make honey in summer.");
  const sign = page.evaluate(() =>
    window.devices.when(() => /Reading your notes/.test(document.body.textContent)),
  );
  await Promise.all([sign, press("Add note")]);
  await send("What is the plumber's number?");
  await see(page.locator(".timing"));
  assert.match(await page.locator("blockquote").first().textContent(), /Plumber.*555 0199/s);
});

test("what version 1 stored opens whole, and can be searched and deleted", async () => {
  await page.evaluate(putRecords, fixture("stored/app-1"));
  await page.goto(`${app.url}${HOME}#/talk/c`);
  await page.reload();
  await see("750 ms to answer");
  await see("4 to answer from");
  await page.goto(`${app.url}${HOME}#/library/b`);
  await see("The audio was not kept");
  const [, , [line]] = fixture("stored/app-1").lines;
  assert.deepEqual(JSON.parse((await exported("JSON"))[1]).segments, [line]);

  await go("Library");
  await see(row("Café orders"));
  await assertLooksRight(page, "library");
  const search = page.getByRole("searchbox");
  await search.fill("PLEASE creme");
  await see("1 found");
  assert.equal(await page.locator("mark").textContent(), "please");
  await press("Delete Café orders");
  await see("Nothing matches");
  await search.fill("plain");
  await see(row(MARKUP).locator("mark"));
});

test("the records that real work made pass the checks of an import", async () => {
  await go("Library");
  const [download] = await Promise.all([page.waitForEvent("download"), press("Export library")]);
  await choose(await download.path());
  await see(/Imported 0 items and 0 notes.*already here/);
});

test("the benchmark measures the CPU, says why not WebGPU, and copies a report", async () => {
  await go("Benchmark");
  await press("Measure this device");
  await see(button("Copy the report"));
  await press("Copy the report");
  await see(button("Copied"));
  const report = await clipboard();
  assert.equal(report.match(/^\| [A-Z].*\| [\d.]+ \| – \|$/gm).length, 3, report);
  assert.match(report, /WebGPU: .*graphics card.*Browser: Mozilla/s);
  await assertLooksRight(page, "benchmark");
});

test("a model is started and deleted, and one's own file is kept only if it loads", async () => {
  await go("Models");
  await press("Start Whisper tiny");
  await see(/Whisper tiny is running on the processor, with \d threads/);
  await assertLooksRight(page, "models");
  await row("Whisper tiny is running").getByText("Details").click();
  await see(/q8.*WebGPU adapter/s);
  await press("Delete Whisper tiny");
  await see(button("Download Whisper tiny"));

  await choose(file("notes.gguf", Buffer.from("Not a model. ".repeat(99))), 1);
  assert.match(await page.locator(".problem").textContent(), /That model cannot be used/);
  await assertLooksRight(page, "problem");
  assert.ok(await page.getByRole("radio", { name: "SmolLM2 360M" }).isChecked());
  await choose(file("mine.gguf", randomGguf("qwen2")), 1);
  await see(button("Delete mine.gguf").and(page.locator(":enabled")));
  await page.reload();
  await press("Start mine.gguf");
  await see("mine.gguf is running");
});

test("with storage forbidden, it says so and stays usable", async () => {
  const tab = await app.newTab("/");
  await tab.addInitScript(() => {
    const refuse = () => {
      throw new DOMException("Forbidden.", "SecurityError");
    };
    IDBFactory.prototype.open = Storage.prototype.getItem = Storage.prototype.setItem = refuse;
  });
  await tab.goto(`${app.url}${HOME}`);
  assert.match(await tab.getByRole("alert").textContent(), /storage cannot be used/);
  await tab.getByLabel("Language").selectOption("German");
  await (await driver(tab)).go("Transcribe");
  assert.equal(await tab.getByLabel("Language").inputValue(), "de");
  await tab.close();
});
