// Files in the app that are cancelled, cut off, damaged or cannot be made out.
// The first test gives the transcript that later ones must match, so they run in order.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, afterEach, beforeEach, test } from "node:test";
import { diffArrays } from "diff";
import {
  APP,
  APP_DIR,
  driver,
  emptyLibrary,
  HOME,
  itemRecords,
  putAudio,
  putRecords,
} from "../support/app.mjs";
import { withDevices } from "../support/app-devices.mjs";
import { cacheModelFile, convert, launch, SAMPLE, speech, words } from "../support/index.mjs";
import { assertLooksRight } from "../support/looks.mjs";

const CORRECTED = "This line was corrected.";

const app = await launch({ mounts: { [APP]: APP_DIR }, onDisk: true });
const devices = await withDevices(app.page);
await app.page.goto(app.url + HOME);
const { page, button, press, go, see, region, choose, row, exported } = await driver(app.page);
page.on("dialog", (dialog) => dialog.accept());

after(() => app.close());
afterEach(() => assert.deepEqual(app.errors.splice(0), []));
beforeEach(async () => {
  await emptyLibrary(page, app.url);
  await page.goto(`${app.url}${HOME}#/transcribe`);
  await see("Drop audio");
});

const repeated = async (times) =>
  readFile(await convert(SAMPLE.audio, "wav", ["-af", `aloop=${times - 1}:2e6`, "-ar", "16000"]));
const add = (name, buffer) => choose({ name, mimeType: "application/octet-stream", buffer });
const open = (name) => page.getByRole("link", { name: `Open ${name}` }).click();
const storedWords = async () =>
  words((await devices.stored("lines")).map(({ text }) => text).join(" "));

const LONG = await repeated(24);
/** The lines of `LONG` when nothing disturbs it. */
let undisturbed;

/** Clicks Cancel at the first text, as the first click of a double click. */
async function cancelAtFirstText(bytes = LONG) {
  await add("long.wav", bytes);
  await page.evaluate(async () => {
    const { when, button } = window.devices;
    await when(() => document.querySelector(".excerpt"));
    button("Cancel long.wav").dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
  });
  await see("The text so far is kept");
}

async function correctFirstLine() {
  await page.getByRole("button", { name: "Correct the line" }).first().click();
  await page.getByRole("textbox").fill(CORRECTED);
  await page.keyboard.press("Enter");
}

/** Notes the language in which, and the second from which, the page next asks its model to transcribe a file. */
const watchStart = () =>
  page.evaluate(() => {
    const { postMessage } = Worker.prototype;
    Worker.prototype.postMessage = function (request, moved) {
      if (request.type === "transcribe" && !request.wantsAudio) {
        [window.start, window.language] = [request.startSeconds, request.settings.language];
      }
      postMessage.call(this, request, moved);
    };
    delete window.start;
  });

/** The model heard a little of what came before the cut, and no more. */
async function assertStartedNear(cutAt) {
  const start = await page.evaluate(() => window.start);
  assert.ok(start >= cutAt - 12 && start <= Math.max(0, cutAt - 4), `${start} for ${cutAt}`);
}

const storedEnd = async () => (await devices.stored("lines")).at(-1).end;

/** The windows fall differently after a cut, so a word may be misheard, but none at the cut itself. */
function assertSameWords(lines, expected, cutAt) {
  const [got, wanted] = [lines, expected].map((all) => all.flatMap((line) => line.words));
  const comparator = (a, b) =>
    `${words(a.text)}` === `${words(b.text)}` && Math.abs(a.start - b.start) < 0.6;
  const differences = diffArrays(wanted, got, { comparator })
    .filter(({ added, removed }) => added || removed)
    .flatMap(({ value }) => value);
  assert.ok(cutAt > 0);
  assert.deepEqual(
    differences.filter(({ start }) => start < cutAt + 1),
    [],
  );
  assert.ok(differences.length <= 2 + wanted.length / 50, JSON.stringify(differences));
}

async function assertFinishedAsOne(cutAt) {
  await see(/^Done in/);
  await assertStartedNear(cutAt);
  const [entries, [first, ...rest]] = [
    await devices.stored("entries"),
    await devices.stored("lines"),
  ];
  assert.deepEqual(
    entries.map(({ title, isComplete, language }) => [title, isComplete, language]),
    [["long.wav", true, "en"]],
  );
  assert.equal(first.text, CORRECTED);
  assertSameWords(rest, undisturbed.slice(1), cutAt);
  assert.ok(entries[0].waveform.filter(Boolean).length > 0.9 * entries[0].waveform.length);
}

test("a file that finds storage full is saved whole, with its audio, once there is room", async () => {
  await devices.setFull(true);
  await add("long.wav", LONG);
  await page.getByRole("alert").getByText("storage is full").waitFor();
  assert.deepEqual(await devices.settled(".excerpt"), [""]);
  await devices.setFull(false);
  await page.getByRole("alert").waitFor({ state: "detached" });
  await see(/^Done in/);
  assert.deepEqual(await storedWords(), Array(24).fill(SAMPLE.words).flat());
  undisturbed = await devices.stored("lines");
  await page.reload();
  await go("Library");
  await page.getByRole("link", { name: "long.wav" }).click();
  await see(button("Play"));
});

test("Continue goes on with a cancelled file, and keeps its corrections", async () => {
  await cancelAtFirstText();
  await open("long.wav");
  await correctFirstLine();
  const kept = await devices.stored("lines");
  assert.ok(kept.length < undisturbed.length);
  await go("Transcribe");
  await watchStart();
  await press("Continue long.wav");
  const position = await page.getByText(/^\d+:\d\d of /).textContent();
  const [minutes, seconds] = position.match(/\d+/g).map(Number);
  assert.ok(60 * minutes + seconds >= Math.floor(kept.at(-1).end), position);
  await assertFinishedAsOne(kept.at(-1).end);
});

test("a file that is cut short can be continued after Cancel, though all of it had been read", async () => {
  await cancelAtFirstText(LONG.subarray(0, LONG.length >> 1));
  await go("Library");
  await see("unfinished");
  assert.equal((await devices.stored("entries"))[0].isComplete, false);
});

test("Cancel leaves no other button under the pointer", async () => {
  await add("long.wav", LONG);
  await see(page.locator(".excerpt"));
  const cancel = await button("Cancel long.wav").boundingBox();
  await button("Cancel long.wav").dblclick();
  const next = await button("Continue long.wav").boundingBox();
  assert.ok(next.x + next.width < cancel.x);
  await go("Library");
  await see("unfinished");
  await go("Transcribe");
  assert.equal(await page.getByText("Cancelled. The text so far is kept").count(), 1);
  assert.equal((await devices.stored("entries")).length, 1);
});

test("an unfinished file is continued from the library after a reload", async () => {
  await cancelAtFirstText();
  await open("long.wav");
  await correctFirstLine();
  await see(button("Continue"));
  await page.reload();
  await see(button("Continue"));
  await assertLooksRight(page, "unfinished");
  await watchStart();
  const cutAt = await storedEnd();
  await press("Continue");
  await assertFinishedAsOne(cutAt);
});

test("a reload keeps the list, and a file that it cut off goes on from there", async () => {
  const file = (name, buffer) => ({ name, mimeType: "application/octet-stream", buffer });
  await choose([
    file("empty.wav", Buffer.alloc(0)),
    file("long.wav", LONG),
    file("next.wav", LONG),
  ]);
  await see(page.locator(".excerpt"));
  await page.waitForFunction(() => !document.querySelector(".excerpt .unsettled"));
  // The audio is stored beside the first line.
  while ((await devices.stored("files")).length === 0) await page.waitForTimeout(50);
  await page.reload();
  await see(row("empty.wav").getByText("This file is empty"));
  await see(row("long.wav").getByText("Cut off when the page was closed. The text so far is kept"));
  await see(button("Choose it again next.wav"));
  await assertLooksRight(page, "files-reloaded");
  await watchStart();
  const cutAt = await storedEnd();
  await press("Continue long.wav");
  await see(/^Done in/);
  await assertStartedNear(cutAt);
  assertSameWords(await devices.stored("lines"), undisturbed, cutAt);
});

test("after a crash, a file of any format goes on from its last line, even a damaged one", async () => {
  const [filters, count] = [["-af", "aloop=2:2e6"], SAMPLE.words.length];
  const all = undisturbed.flatMap((line) => line.words);
  // The cut falls in mid-sentence, before the short word "is".
  const [before, rest] = [
    all.slice(2 * count - 14, 2 * count + 3),
    all.slice(2 * count + 3, 3 * count),
  ];
  const [cutAt, expected] = [before.at(-1).end, [{ words: rest }]];
  const text = before.map(({ text }) => text.trim()).join(" ");
  const line = { text, start: before[0].start, end: cutAt, words: before };
  const files = { alac: await convert(SAMPLE.audio, "m4a", [...filters, "-c:a", "alac"]) };
  for (const format of ["mp3", "m4a", "ogg", "flac", "webm", "aiff"]) {
    files[format] = await convert(SAMPLE.audio, format, filters);
  }
  // It lacks nine of the ten seconds of silence at its end.
  const padded = ["-af", "aloop=2:2e6,apad=pad_dur=10", "-ar", "16000"];
  const whole = await readFile(await convert(SAMPLE.audio, "wav", padded));
  files.short = whole.subarray(0, -2 * 16000 * 9);
  for (const [format, audio] of Object.entries(files)) {
    // A crash leaves the lines, and no language, gaps or waveform.
    const entry = { id: format, isComplete: false, language: "und", duration: cutAt };
    await page.evaluate(putRecords, itemRecords(entry, [line]));
    await page.evaluate(putAudio, [app.mount(`/rest.${format}`, audio), format]);
    await page.goto(`${app.url}${HOME}#/library/${format}`);
    await watchStart();
    await press("Continue");
    await see(row(format).getByText(/^Done in.*English/));
    await assertStartedNear(cutAt);
    await page.getByRole("link", { name: `Open ${format}` }).click();
    const { segments, gaps } = JSON.parse((await exported("JSON"))[1]);
    assertSameWords(segments.slice(1), expected, cutAt);
    assert.deepEqual(
      gaps.map(({ reason }) => reason),
      format === "short" ? ["damaged"] : [],
    );
  }
  for (const { waveform } of await devices.stored("entries")) {
    assert.ok(waveform.slice(0, 50).some(Boolean));
  }
});

test("the user's words are spelled as they listed them", async (t) => {
  t.after(() => page.evaluate(() => localStorage.removeItem("sotto-app.1.vocabulary")));
  const audio = await readFile(await speech("Ask Jonathon Smyth to move it to Kubernetes."));
  async function textOf(name) {
    await add(name, audio);
    await see(row(name).getByText(/^Done in/));
    return row(name).locator(".excerpt").textContent();
  }
  assert.doesNotMatch(await textOf("before.wav"), /Kubernetes/);
  await press("Your words");
  await page.getByRole("textbox").fill("Kubernetes");
  await press("Save");
  assert.match(await textOf("after.wav"), /Kubernetes/);
});

test("a file takes a language that is chosen after the drop, and keeps it when cancelled", async (t) => {
  t.after(() => page.evaluate(() => localStorage.removeItem("sotto-app.1.language")));
  await add("long.wav", LONG);
  await page.getByLabel("Language").selectOption("Welsh");
  await see(page.locator(".excerpt"));
  await press("Cancel long.wav");
  await open("long.wav");
  await see(/Welsh · unfinished/);

  await go("Transcribe");
  await page.getByLabel("Language").selectOption("English");
  await watchStart();
  await press("Continue long.wav");
  assert.equal(await (await page.waitForFunction(() => window.language)).jsonValue(), "cy");
  await press("Cancel long.wav");
});

test("transcribing again keeps corrections unless told otherwise, and can be undone", async () => {
  const wrong = ["Not what was said.", "Nor this."];
  await page.evaluate(
    putRecords,
    itemRecords({ id: "old", duration: 8.2 }, [
      { text: wrong[0], start: 0, end: 6.3 },
      { text: wrong[1], start: 6.6, end: 8.2 },
    ]),
  );
  await page.evaluate(putAudio, [app.mount("/old.ogg", SAMPLE.audio), "old"]);
  await page.goto(`${app.url}${HOME}#/library/old`);
  const shown = () => region("Transcript").locator("p").allInnerTexts();
  await see(wrong[0]);
  await correctFirstLine();
  async function again(keeps) {
    await press("Transcribe again");
    await page.getByLabel("Model").selectOption("Whisper tiny");
    await page.getByLabel("Keep my 1 corrected line").setChecked(keeps);
    await press("Start");
    await see("has its new text");
    await press("Dismiss");
  }
  await again(true);
  assert.deepEqual(await shown(), [CORRECTED, "Thank you for listening."]);
  await again(false);
  assert.deepEqual(words((await shown()).join(" ")), SAMPLE.words);
  await press("Undo");
  await press("Undo");
  await page.waitForFunction(() => !document.querySelector(".unsettled"));
  await page.reload();
  await see(wrong[1]);
  assert.deepEqual(await shown(), [CORRECTED, wrong[1]]);
});

for (const [outcome, lostSeconds] of [
  ["resolves", 1],
  ["rejects", 9],
]) {
  test(`a damaged file that ${outcome} keeps its text, and says where it has none`, async () => {
    // Two clips, and then the silence that is cut off.
    const filters = `aloop=1:2e6,apad=whole_dur=${20.5 + lostSeconds}`;
    const whole = await readFile(
      await convert(SAMPLE.audio, "wav", ["-af", filters, "-ar", "16000"]),
    );
    await add("cut.wav", whole.subarray(0, -2 * 16000 * lostSeconds));
    const gap = `No text from 0:20 to 0:${21 + lostSeconds}, where the file is damaged.`;
    await see(page.getByText(/^Done in/).or(page.getByRole("alert")));
    assert.deepEqual(await page.getByText(/^No text/).allInnerTexts(), [gap]);
    await assertLooksRight(page, `damaged-row-${outcome}`);
    await open("cut.wav");
    await page.reload();
    await see(gap);
    const shown = await region("Transcript").locator("p").allInnerTexts();
    assert.deepEqual(words(shown.join(" ")), [...SAMPLE.words, ...SAMPLE.words]);
    assert.equal(await button("Continue").count(), 0);
    const [download] = await Promise.all([page.waitForEvent("download"), press("Export JSON")]);
    const { gaps } = JSON.parse(await readFile(await download.path(), "utf8"));
    assert.deepEqual(
      gaps.map(({ start, end, reason }) => [start.toFixed(1), end.toFixed(1), reason]),
      [["20.5", `${20.5 + lostSeconds}`, "damaged"]],
    );
  });
}

test("many gaps take one line, which opens into a list that plays each", async () => {
  await add("café.wav", await repeated(8));
  await see(/^Done in/);
  const [entry] = await devices.stored("entries");
  const gaps = Array.from({ length: 12 }, (_, at) => ({
    start: 3 * at + 1.2,
    end: 3 * at + 1.8,
    reason: "unintelligible",
  }));
  await page.evaluate(putRecords, { entries: [[{ ...entry, gaps }]] });
  await open("café.wav");
  await page.reload();
  const summary = page.getByText("No text in 12 places, where the speech could not be made out.");
  await see(summary);
  assert.equal(
    await region("Transcript")
      .getByText(/^unclear speech, until/)
      .count(),
    12,
  );
  assert.equal(await page.getByRole("listitem").count(), 0);
  await assertLooksRight(page, "gaps");
  await summary.click();
  assert.equal(await page.getByRole("listitem").count(), 12);
  await assertLooksRight(page, "gaps-open");
  await press("Play 0:34 to 0:35");
  await page.waitForFunction(() => document.querySelector("[type=range]").valueAsNumber > 34.2);
});

test("speech that gives no words is reported, in a file and in a dictation", async () => {
  // This model can say nothing.
  const folder = "/mute/openai/whisper-tiny/resolve/main";
  const mute = { suppress_tokens: [...Array(50_257).keys()], begin_suppress_tokens: [] };
  app.mount(`${folder}/generation_config.json`, Buffer.from(JSON.stringify(mute)));
  for (const name of ["config.json", "tokenizer.json", "model.safetensors"]) {
    app.mount(`${folder}/${name}`, await cacheModelFile("openai/whisper-tiny", name));
  }
  const gap = /^No text .*, where the speech could not be made out\.$/;
  await page.goto(`${app.url}${APP}?hub=/mute#/transcribe`);
  await choose(SAMPLE.audio);
  await see("No words were found");
  await see(gap);

  async function dictate() {
    await press("Record");
    await see("Listening");
    await devices.say(app.mount("/sample.ogg", SAMPLE.audio));
    await see(/· 0:(0[4-9]|[1-5]\d)/);
    await press("Stop");
  }
  await go("Dictate");
  await dictate();
  await see(gap);
  await assertLooksRight(page, "dictate-gap");

  // With its audio it is kept, for a better model to try.
  await page.getByLabel("Keep audio").check();
  await dictate();
  await see("unclear speech, until");
  await go("Library");
  await page.getByRole("link", { name: "Untitled" }).click();
  await see(button("Transcribe again"));
});
