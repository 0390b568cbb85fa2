// The transcript editor, on transcripts that are put straight into the database. Nothing is transcribed.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, afterEach, test } from "node:test";
import { APP, APP_DIR, driver, HOME, itemRecords, putAudio, putRecords } from "../support/app.mjs";
import { convert, launch, SAMPLE } from "../support/index.mjs";
import { assertLooksRight } from "../support/looks.mjs";

const LONG_NAME = `${"Quarterly_planning_with_the_whole_team_".repeat(4)}final.mp3`;
const LINES = Array.from({ length: 60 }, (_, at) => `Line ${at} tells of Ann and her planning.`);
LINES[2] = "We met Shiv~ on Große Straße.";
LINES[50] = "The ferry~ leaves at six.";

const app = await launch({ mounts: { [APP]: APP_DIR }, path: HOME });
after(() => app.close());
afterEach(() => assert.deepEqual(app.errors.splice(0), []));
const { page, button, press, see, region, exported } = await driver(app.page);
page.setDefaultTimeout(60_000);

const AUDIO = await convert(SAMPLE.audio, "wav", [
  "-af",
  "aloop=-1:2e6",
  "-t",
  "240",
  "-ar",
  "8000",
]);
let count = 0;

/** Opens a new transcript, by default of four minutes. With `null` it has no audio. */
async function open(entry = {}, lines = LINES, audio = AUDIO) {
  const id = `item${count++}`;
  const waveform = Array.from({ length: 400 }, (_, at) => Math.abs(Math.sin(at)));
  await page.evaluate(putRecords, itemRecords({ id, waveform, ...entry }, lines));
  if (audio) await page.evaluate(putAudio, [app.mount(`/${id}`, audio), id]);
  await page.goto(`${app.url}${HOME}#/library/${id}`);
  await see(page.getByRole("heading", { name: entry.title ?? id }));
  await see(page.locator(".line").nth(lines.length - 1));
  if (audio) await see(button("Play"));
}

async function keys(...names) {
  for (const name of names) await page.keyboard.press(name);
}
const line = (index) => region("Transcript").locator(".line p").nth(index);
const here = (text) => see(page.locator(".here", { hasText: text }));
const json = async () => JSON.parse((await exported("JSON"))[1]);
const isInSight = (selector) =>
  page.waitForFunction((selector) => {
    const { x, y, height } = document.querySelector(selector)?.getBoundingClientRect() ?? {};
    return height && document.elementFromPoint(x + 3, y + height / 2)?.closest(selector);
  }, selector);

async function correct(time, text) {
  await press(`Correct the line at ${time}`);
  await page.getByRole("textbox").fill(text);
  await press("Save");
}

test("correcting a line three minutes in, and exporting it, takes under 15 keys", async () => {
  await open({ title: LONG_NAME });
  await assertLooksRight(page, "editor");
  await page.reload();
  await see(button("Play"));
  await page.evaluate(() => {
    window.presses = 0;
    addEventListener("keydown", () => window.presses++, { capture: true });
  });
  await keys("Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "ArrowDown", "Enter");
  await see(button("Save"));
  await page.keyboard.insertText(" Corrected.");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    keys("Enter", "x", "Enter"),
  ]);
  const text = await readFile(await download.path(), "utf8");
  assert.equal(text.split("\n")[46], `${LINES[46]} Corrected.`);
  assert.ok((await page.evaluate(() => window.presses)) < 15);
});

test("keys play, pause and jump, also after a click on a button", async () => {
  await open();
  await exported("TXT");
  await keys("Space");
  await see(button("Pause"));
  await keys("Space", "g");
  await page.getByRole("textbox").fill("soon");
  await keys("Enter");
  await see("That is not a time");
  await page.getByRole("textbox").fill("3:30");
  await keys("Enter");
  await see("3:30 / 4:00");
  await isInSight(".here");
  await keys("ArrowLeft");
  await see("3:25 / 4:00");
  await keys("ArrowUp");
  await here("ferry");
  assert.equal(await region("Transcript").locator("button:not([tabindex='-1'])").count(), 2);
  await keys("?");
  await see(page.getByRole("dialog").getByText("The next doubtful word"));
  await assertLooksRight(page, "keys");
  await keys("Escape");
});

test("doubtful words are marked, and a key selects the next one to type over", async () => {
  await open({}, LINES, null);
  const doubtful = () => region("Transcript").locator(".doubtful").allTextContents();
  assert.deepEqual(await doubtful(), ["Shiv", "ferry"]);
  await keys("n", "n", "Enter");
  await see(button("Save"));
  await page.keyboard.type("fairy\n");
  await here("The fairy leaves at six.");
  assert.deepEqual(await doubtful(), ["Shiv"]);
});

test("a correction is saved, cancelled, undone and redone, and the click that closes it counts", async () => {
  await open();
  await press("Correct the line at 0:00");
  await page.getByRole("textbox").fill("Given up.");
  await assertLooksRight(page, "correcting");
  await press("Cancel");
  assert.equal(await line(0).textContent(), LINES[0]);
  await correct("0:00", "Saved.");
  await keys("ControlOrMeta+z");
  await see(line(0).filter({ hasText: LINES[0] }));
  await press("Redo");
  await see(line(0).filter({ hasText: "Saved." }));

  await press("Correct the line at 0:04");
  await page.getByRole("textbox").fill("Long enough to move the lines below. ".repeat(8));
  // A press as slow as a person's.
  await button("Correct the line at 0:12").click({ delay: 100 });
  assert.equal(await page.getByRole("textbox").inputValue(), LINES[3]);
  await page.getByRole("textbox").fill("Still open.");
  const lines = String((await exported("TXT"))[1]).split("\n");
  assert.deepEqual(
    [lines[0], lines[1].slice(0, 11), lines[3]],
    ["Saved.", "Long enough", "Still open."],
  );
});

test("the text follows the audio after a correction and a change of speed, until it is scrolled", async () => {
  await open();
  const follows = page.getByLabel("Follow");
  await press("Play");
  await correct("0:00", "Changed.");
  await see(button("Pause"));
  await page.getByLabel("Speed").selectOption("2");
  assert.ok(await follows.isChecked());
  await line(1).hover();
  await page.mouse.wheel(0, 5000);
  await see(page.getByRole("checkbox", { checked: false }));
  await follows.check();
  await isInSight(".here");
  await press("Pause");
});

test("find and replace take whole words, accents and phrases across lines, in one step", async () => {
  await open();
  const [find, replacement] = ["Find", "Replace with"].map((name) =>
    page.getByRole("textbox", { name }),
  );
  await keys("ControlOrMeta+f");
  await find.fill("grosse strasse. line 3");
  await see("1 of 1");
  assert.equal((await page.locator("mark").allTextContents()).join(""), "Große Straße.Line 3");
  await find.fill("ann");
  await see("1 of 116");
  await page.getByLabel("Whole words").check();
  await find.press("Shift+Enter");
  await see("58 of 58");
  await isInSight("mark.current");
  await page.getByRole("checkbox", { name: "Replace" }).check();
  await replacement.fill("$& Ann");
  await replacement.press("Enter");
  await see("1 of 58");
  await assertLooksRight(page, "find");
  await press("Undo");
  await replacement.fill("Anne");
  await press("Replace All");
  const expected = LINES.map((text) => text.replaceAll("~", ""));
  assert.equal((await json()).text, expected.join(" ").replaceAll(" Ann ", " Anne "));
  await press("Undo");
  assert.equal((await json()).text, expected.join(" "));
});

test("a character that holds several matches is replaced once", async () => {
  await open({}, ["Well… okay"], null);
  await keys("ControlOrMeta+f");
  await page.getByRole("textbox", { name: "Find" }).fill(".");
  await page.getByLabel("Whole words").uncheck();
  await see("1 of 1");
  await page.getByRole("checkbox", { name: "Replace" }).check();
  await page.getByRole("textbox", { name: "Replace with" }).fill("");
  await press("Replace All");
  assert.equal((await json()).text, "Well okay");
});

test("a correction at both ends of a line leaves the times of the words between", async () => {
  await open({ title: "Call 10.30" }, ["One two three four five six seven eight"], null);
  await correct("0:00", "Well, won two three four 5 six seven");
  const [name] = await exported("SRT");
  const [segment] = (await json()).segments;
  assert.equal(name, "Call 10.30.srt");
  assert.deepEqual(Object.keys(segment), ["text", "start", "end", "words"]);
  assert.deepEqual(
    segment.words.map(({ text, start, end }) => `${text} ${start} ${end}`),
    [
      "Well, 0 0.25",
      "won 0.25 0.5",
      "two 0.5 1",
      "three 1 1.5",
      "four 1.5 2",
      "5 2 2.5",
      "six 2.5 3",
      "seven 3 3.5",
    ],
  );
});

test("Japanese keeps its words' times, and is exported with no spaces", async () => {
  const words = ["今日", "は", "雨", "です。"].map((text, at) => ({
    text,
    start: at,
    end: at + 1,
    probability: 0.9,
  }));
  const lines = [
    { text: "今日は雨です。", start: 0, end: 4, words },
    { text: "寒いですね。", start: 4, end: 8 },
  ];
  await open({ language: "ja" }, lines, null);
  await correct("0:00", "明日は雪です。");
  const { text, segments } = await json();
  assert.equal(text, "明日は雪です。寒いですね。");
  assert.deepEqual(
    segments[0].words.map(({ text, start }) => text + start),
    ["明日0", "は1", "雪2", "です。3"],
  );
});

test("a dictation's title follows its first text, until it is renamed", async () => {
  await open({ kind: "dictation", title: "First." }, ["First.", "Second."], null);
  const titled = (name) => see(page.getByRole("heading", { name, exact: true }));
  await correct("0:00", "");
  await titled("Second.");
  await press("Rename Second.");
  await page.keyboard.type("Mine\n");
  await correct("0:00", "Again.");
  await see(line(0).locator("span:not(.unsettled)"));
  await page.reload();
  await titled("Mine");
});

test("undo leaves alone what another tab has changed since", async () => {
  await open({}, ["First."], null);
  await correct("0:00", "Mine.");
  const other = await driver(await app.newTab(page.url()));
  await other.see("Mine.");
  await other.press("Correct the line at 0:00");
  await other.page.keyboard.type(" Theirs.\n");
  await see("Theirs.");
  await other.page.close();
  await press("Undo");
  assert.match(await page.getByRole("alert").textContent(), /edited in another tab/);
  assert.equal(await line(0).textContent(), "Mine. Theirs.");
  await press("Dismiss");
});

test("an open correction does not overwrite what another tab has written since", async () => {
  await open({}, ["First.", "Second."], null);
  await press("Correct the line at 0:00");
  const other = await driver(await app.newTab(page.url()));
  for (const time of ["0:00", "0:04"]) {
    await other.press(`Correct the line at ${time}`);
    await other.page.keyboard.type(" Theirs.\n");
  }
  await see("Second. Theirs.");
  await other.page.close();
  await page.getByRole("textbox", { name: /line's text/ }).fill("Mine.");
  await keys("Enter");
  assert.match(await page.getByRole("alert").textContent(), /You typed: Mine\./);
  assert.equal(await line(0).textContent(), "First. Theirs.");
  await press("Dismiss");
});

/** Keeps what the player was last given, as `window.played`. */
const watchPlayer = () =>
  page.evaluate(() => {
    const { createObjectURL } = URL;
    URL.createObjectURL = (blob) => {
      window.played = blob;
      return createObjectURL(blob);
    };
    delete window.played;
  });

test("AIFF and Apple Lossless play, with the samples that ffmpeg decodes", async () => {
  // The channels differ, and the silence takes the coder's other paths.
  const stereo = ["-af", "pan=stereo|c0=c0|c1=0.4*c0,adelay=300|320", "-ar", "22050"];
  for (const [format, ...options] of [
    ["aiff", ...stereo],
    ["aiff", "-c:a", "pcm_s16le"],
    ["aiff", "-c:a", "pcm_s8"],
    ["m4a", "-c:a", "alac", "-sample_fmt", "s16p"],
    ["m4a", "-c:a", "alac", "-sample_fmt", "s32p", ...stereo],
    ["m4a", "-c:a", "alac", "-compression_level", "0", ...stereo],
  ]) {
    const audio = await convert(SAMPLE.audio, format, [...options, "-t", "3"]);
    await watchPlayer();
    await open({}, ["One two.", "Three four."], audio);
    await page.waitForFunction(() => window.played?.name === "audio.wav");
    const url = await page.evaluate(
      () =>
        new Promise((resolve) => {
          const reader = new FileReader();
          reader.onload = () => resolve(reader.result);
          reader.readAsDataURL(window.played);
        }),
    );
    const [got, wanted] = [
      Buffer.from(url.split(",")[1], "base64"),
      await readFile(await convert(audio, "wav", ["-ac", "1", "-c:a", "pcm_s16le"])),
    ].map((wav) => wav.subarray(wav.indexOf("data") + 8));
    assert.equal(got.length, wanted.length, `${options}`);
    let worst = 0;
    for (let at = 0; at < got.length; at += 2) {
      worst = Math.max(worst, Math.abs(got.readInt16LE(at) - wanted.readInt16LE(at)));
    }
    assert.ok(worst <= 2, `${options}: ${worst}`);
  }
  await press("Play");
  await see(page.locator(".lit", { hasText: "two" }));
  await press("Pause");
});

test("an AIFF file that is joined from two rates, and cut short, plays at its own pace", async () => {
  const part = async (rate, seconds) =>
    readFile(await convert(SAMPLE.audio, "aiff", ["-ar", `${rate}`, "-t", `${seconds}`]));
  const joined = Buffer.concat([await part(22050, 2), await part(8000, 6)]);
  await watchPlayer();
  await open({}, ["One two.", "Three four."], joined.subarray(0, -2 * 8000 * 3));
  await page.waitForFunction(() => window.played?.name === "audio.wav");
  const seconds = await page.evaluate(async () => {
    const bytes = await window.played.arrayBuffer();
    return (await new OfflineAudioContext(1, 1, 22050).decodeAudioData(bytes)).duration;
  });
  assert.equal(seconds, 5);
});
