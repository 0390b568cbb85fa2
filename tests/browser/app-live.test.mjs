// Dictate and Talk lose nothing: to a reload, to Stop, or to storage that is slow or full.
// The model's text varies with the microphone's timing, so the screen is the reference for storage.

import assert from "node:assert/strict";
import { after, afterEach, beforeEach, test } from "node:test";
import { APP, APP_DIR, driver, emptyLibrary, HOME } from "../support/app.mjs";
import { withDevices } from "../support/app-devices.mjs";
import { launch, speech, words } from "../support/index.mjs";
import { assertLooksRight } from "../support/looks.mjs";

const FRANCE = "What is the capital of France?";
const MORNING = "We will meet again in the morning.";
/** It has no pause that would make a part of it final. */
const UNBROKEN =
  "We went down to the river in the morning and we took the boat out on the water and then we " +
  "had some bread and cheese under the trees and we talked about the old house until it was " +
  "time to go home and put the children to bed";
const LINES = ".feed .line p";
const PARTIAL = ".feed .line:not(:has(button)) p";

const app = await launch({ mounts: { [APP]: APP_DIR }, onDisk: true });
const devices = await withDevices(app.page);
await app.page.goto(app.url + HOME);
const { page, button, press, go, see, region, send, exported } = await driver(app.page);
await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
page.on("dialog", (dialog) => dialog.accept());

after(() => app.close());
afterEach(() => assert.deepEqual(app.errors.splice(0), []));
beforeEach(async () => {
  await devices.setStalled(false);
  await emptyLibrary(page, app.url);
  await page.goto(app.url + HOME);
});

const say = async (text) => devices.say(app.mount("/said.wav", await speech(text)));
const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
const finals = () => region("Dictated text").locator(".line:has(button) p");
const storedTexts = async () => (await devices.stored("lines")).map(({ text }) => text);
const allSettled = () => page.locator(".feed .unsettled").first().waitFor({ state: "detached" });

async function record() {
  await press("Record");
  await page.getByRole("status").getByText("Listening").waitFor();
}

/** Gives the line that the sentence becomes, once it is final, whether or not it is stored. */
async function dictate(sentence) {
  const line = finals().nth(await finals().count());
  await say(sentence);
  return line.textContent();
}

/** Waits until the utterance under way has six words or more. */
async function sayUnbroken() {
  await say(UNBROKEN);
  await see(page.locator(PARTIAL, { hasText: /(\S+ ){5}\S/ }));
}

async function stop() {
  await press("Stop");
  await button("Record").waitFor();
}

async function openMicrophoneInTalk() {
  await go("Talk");
  await press("Speak");
  await see("Go ahead");
}

/** Reloads at the moment that `count` words are settled in the text under way, and gives them. */
async function reloadOnceSettled(selector, count) {
  const loaded = page.waitForEvent("load");
  await page.evaluate(
    ([selector, count]) => {
      const { when, settled } = window.devices;
      when(() => settled(selector).find((text) => text.split(" ").length >= count)).then((text) => {
        sessionStorage.settled = text;
        location.reload();
      });
    },
    [selector, count],
  );
  await loaded;
  return page.evaluate(() => sessionStorage.settled);
}

function assertStartsWith(text, start) {
  assert.equal(text?.slice(0, start.length), start);
}

test("the settled words of an unfinished utterance outlive a reload, and Record adds to them", async () => {
  await record();
  await say(UNBROKEN);
  const settled = await reloadOnceSettled(PARTIAL, 8);
  await see("This dictation was cut off");
  const [recovered, ...others] = await finals().allInnerTexts();
  assertStartsWith(recovered, settled);
  assert.deepEqual(others, []);

  await record();
  const added = await dictate(FRANCE);
  await stop();
  const [first, second, ...more] = await devices.stored("lines");
  assert.deepEqual([first.text, second.text, more], [recovered, added, []]);
  assert.ok(second.start >= first.end);
});

test("nothing is drawn as settled until storage has committed it", async () => {
  await record();
  await devices.setStalled(true);
  await say(UNBROKEN);
  // By then the first words are stable.
  await see(page.locator(PARTIAL, { hasText: /(\S+ ){15}\S/ }));
  assert.equal((await devices.settled(LINES)).join(""), "");
  await press("Stop");
  await see(finals());
  assert.equal((await devices.settled(LINES)).join(""), "");
  await devices.setStalled(false);
  await see(button("Record"));
  const shown = await finals().allInnerTexts();
  assert.deepEqual([await devices.settled(LINES), await storedTexts()], [shown, shown]);
});

test("Copy while listening takes all that is on the screen", async () => {
  await record();
  await dictate(FRANCE);
  await say(UNBROKEN);
  const shown = await page.evaluate(
    async ([lines, partial]) => {
      const { when, button } = window.devices;
      await when(() => document.querySelector(`${partial} .unsettled`));
      button("Copy").click();
      return [...document.querySelectorAll(lines)].map((line) => line.textContent);
    },
    [LINES, PARTIAL],
  );
  await see(button("Copied"));
  assert.equal(await clipboard(), shown.join(" "));
});

test("Copy just after Stop waits for the last words", async () => {
  await record();
  await dictate(FRANCE);
  await sayUnbroken();
  await page.evaluate(() => {
    for (const name of ["Stop", "Copy"]) window.devices.button(name).click();
  });
  await see(button("Copied"));
  await see(button("Record"));
  const shown = await finals().allInnerTexts();
  assert.ok(shown.length > 1);
  assert.equal(await clipboard(), shown.join(" "));
});

test("a line that found storage full is saved once there is room, and the warning goes", async () => {
  await record();
  const first = await dictate(FRANCE);
  await allSettled();
  await devices.setFull(true);
  const second = await dictate(MORNING);
  await stop();
  assert.match(await page.getByRole("alert").textContent(), /storage is full/);
  assert.deepEqual(await devices.settled(LINES), [first, ""]);
  assert.deepEqual(await storedTexts(), [first]);
  assert.equal((await devices.stored("entries"))[0].isComplete, false);
  await assertLooksRight(page, "storage-full");

  await devices.setFull(false);
  await page.getByRole("alert").waitFor({ state: "detached" });
  assert.deepEqual(await devices.settled(LINES), [first, second]);
  assert.deepEqual(await storedTexts(), [first, second]);
  assert.equal((await devices.stored("entries"))[0].isComplete, true);
});

test("after Stop, Record and a reload, the dictation is still there to go on with", async () => {
  await record();
  const first = await dictate(FRANCE);
  await stop();
  await record();
  assert.equal((await devices.stored("entries"))[0].isComplete, false);
  await page.reload();
  await see("This dictation was cut off");
  await record();
  const second = await dictate(MORNING);
  await stop();
  assert.deepEqual(await storedTexts(), [first, second]);
  assert.equal((await devices.stored("entries")).length, 1);
});

test("a finished dictation is continued from the library", async () => {
  await record();
  const first = await dictate(FRANCE);
  await stop();
  await page.reload();
  await go("Library");
  await page.getByRole("link", { name: first }).click();
  await press("Continue");
  await record();
  const second = await dictate(MORNING);
  await stop();
  assert.deepEqual(await storedTexts(), [first, second]);
  assert.equal((await devices.stored("entries")).length, 1);
});

test("Stop stays Stop, and a silent recording leaves the language as it was", async (t) => {
  t.after(() => page.evaluate(() => localStorage.removeItem("sotto-app.1.language")));
  await record();
  await dictate(FRANCE);
  const { x, y } = await button("Stop").boundingBox();
  await stop();
  await page.mouse.click(x + 20, y + 20);
  await page.getByLabel("Language").selectOption("German");
  assert.equal(await devices.microphoneState(), "ended");
  await record();
  await stop();
  assert.equal((await devices.stored("entries"))[0].language, "en");
});

test("a dictation keeps its audio in step with its text, and is transcribed again", async (t) => {
  t.after(() => page.evaluate(() => localStorage.removeItem("sotto-app.1.keepsAudio")));
  const said = [];
  for (const [sentence, keeps] of [
    [FRANCE, true],
    ["This one has no audio.", false],
    [MORNING, true],
  ]) {
    await page.getByLabel("Keep audio").setChecked(keeps);
    await record();
    said.push(await dictate(sentence));
    await stop();
  }
  await page.reload();
  await page.getByRole("link", { name: "Open" }).click();
  await see(button("Play"));
  await assertLooksRight(page, "dictation-with-audio");
  const [before, [, wav]] = [await devices.stored("lines"), await exported("WAV")];
  await press("Transcribe again");
  await page.getByLabel("Model").selectOption("Whisper tiny");
  await press("Start");
  await see("has its new text");
  const now = JSON.parse((await exported("JSON"))[1]).segments;
  assert.deepEqual(
    now.map(({ text }) => words(text).at(-1)),
    ["france", words(said[1]).at(-1), "morning"],
  );
  assert.deepEqual(now[1], before[1]);
  for (const [at, { words }] of now.entries()) {
    assert.ok(Math.abs(words.at(-1).start - before[at].words.at(-1).start) < 0.3, `${at}`);
  }

  await go("Library");
  const [download] = await Promise.all([page.waitForEvent("download"), press("Export library")]);
  await press(`Delete ${now[0].text}`);
  await see("Nothing here yet");
  assert.deepEqual(await devices.stored("samples"), []);
  await page.locator("[type=file]").setInputFiles(await download.path());
  await page.getByRole("link", { name: now[0].text }).click();
  assert.ok(wav.equals((await exported("WAV"))[1]));
  await press("Delete audio");
  await button("Play").waitFor({ state: "detached" });
  assert.deepEqual(await devices.stored("files"), []);
});

test("a name that is given in another tab outlives the rest of a recording", async () => {
  await record();
  const first = await dictate(FRANCE);
  const other = await driver(await app.newTab(`${HOME}#/library`));
  await other.press(`Rename ${first}`);
  await other.page.getByRole("textbox", { name: "Name" }).fill("Geography");
  await other.press("Save");
  await other.page.getByRole("link", { name: "Geography" }).click();
  await other.see("still being written");
  await other.go("Library");
  const second = await dictate(MORNING);
  await stop();
  await other.page.getByRole("searchbox").fill(second);
  await other.see(other.row("Geography").locator("mark"));
  await other.page.close();
  assert.equal((await devices.stored("entries"))[0].title, "Geography");
});

test("a microphone that ends without Stop is reported, and its last words are kept", async () => {
  await record();
  await sayUnbroken();
  await devices.unplug();
  assert.match(await page.getByRole("alert").textContent(), /^The microphone stopped/);
  const shown = await finals().allInnerTexts();
  assert.match(shown.join(" "), /(\S+ ){4}\S/);
  assert.deepEqual(await storedTexts(), shown);
  await assertLooksRight(page, "unplugged");
});

test("in Talk, Stop closes the microphone and the answer still comes whole", async () => {
  await openMicrophoneInTalk();
  await say(FRANCE);
  await page.evaluate(async () => {
    const { when, button } = window.devices;
    await when(() => button("Stop the reply"));
    button("Stop").click();
  });
  await button("Stop the reply").waitFor({ state: "detached" });
  await allSettled();
  // The microphone's last sound is waited for, and a short reply can end before that.
  await page.waitForFunction(() => window.devices.microphoneState() === "ended", null, {
    timeout: 5000,
  });
  const [question, answer] = await devices.stored("lines");
  assert.deepEqual([question.text, answer?.text], await devices.settled(".bubble > p"));
  assert.deepEqual([answer.role, answer.isInterrupted], ["assistant", undefined]);
  assert.ok(answer.timings.firstSentenceMs > 0);
});

test("in Talk, the settled words of a spoken question outlive a reload", async () => {
  await openMicrophoneInTalk();
  await say(UNBROKEN);
  const settled = await reloadOnceSettled(".user p", 8);
  const [question, ...others] = await devices.stored("lines");
  assertStartsWith(question?.text, settled);
  assert.deepEqual([question.role, others], ["user", []]);
});

test("in Talk, the settled words of a reply outlive a reload", async () => {
  await go("Talk");
  await send("Tell me a long story about a dog.");
  const settled = await reloadOnceSettled(".assistant:has(button) > p", 3);
  const [, reply, ...others] = await devices.stored("lines");
  assertStartsWith(reply?.text, settled);
  assert.deepEqual([reply.role, others], ["assistant", []]);
  await go("Library");
  await page.getByRole("link", { name: "Tell me a long story" }).click();
  await see(page.locator(".assistant", { hasText: settled }));
});

test("in Talk, a chat and a note that found storage full are saved once there is room", async () => {
  await go("Talk");
  await devices.setFull(true);
  await send(FRANCE);
  await page.locator(".timing").waitFor();
  await page.getByText("Add some to answer from").click();
  await page.getByRole("textbox", { name: "New note" }).fill("The ferry leaves at six.");
  await press("Add note");
  const drawn = ".notes li p, .bubble > p";
  assert.deepEqual(await devices.settled(drawn), ["", "", ""]);
  await assertLooksRight(page, "talk-storage-full");

  await devices.setFull(false);
  await page.getByRole("alert").waitFor({ state: "detached" });
  const [[note], [question, answer]] = [await devices.stored("notes"), await storedTexts()];
  assert.deepEqual([note.text, question], ["The ferry leaves at six.", FRANCE]);
  assert.match(answer, /Paris/);
  assert.deepEqual(await devices.settled(drawn), [note.text, question, answer]);
});
