// The Library, notes and the user's words, in one tab and in two. No model is loaded.

import assert from "node:assert/strict";
import { after, afterEach, beforeEach, test } from "node:test";
import { APP, APP_DIR, driver, emptyLibrary, itemRecords, putRecords } from "../support/app.mjs";
import { withDevices } from "../support/app-devices.mjs";
import { fixture } from "../support/chat.mjs";
import { launch } from "../support/index.mjs";
import { assertLooksRight } from "../support/looks.mjs";

// Its hub has no models.
const HOME = `${APP}?hub=/nothing`;

const app = await launch({ mounts: { [APP]: APP_DIR } });
const devices = await withDevices(app.page);
await app.page.goto(app.url + HOME);
const { page, button, press, go, see, row, choose } = await driver(app.page);
page.setDefaultTimeout(60_000);
page.on("dialog", (dialog) => dialog.accept());

after(() => app.close());
afterEach(() => assert.deepEqual(app.errors.splice(0), []));
beforeEach(() => emptyLibrary(page, app.url));

const search = page.getByRole("searchbox");

async function openWith(...records) {
  await page.goto(`${app.url}${HOME}#/library`);
  await see("Nothing here yet");
  for (const some of records) await page.evaluate(putRecords, some);
  await page.reload();
  await see(button("Import"));
}

async function otherTab(t, view) {
  const other = await driver(await app.newTab(`${HOME}#/${view}`));
  other.page.on("dialog", (dialog) => dialog.accept());
  t.after(() => other.page.close());
  return other;
}

test("a database of version 1 is upgraded whole, and its corrections are recognized", async () => {
  const old = fixture("stored/app-1");
  const words = [{ text: "Typed", start: 1, end: 2, probability: 1 }];
  const typed = { text: "Typed", start: 1, end: 2, words };
  await page.evaluate(
    () =>
      new Promise((resolve) => {
        const request = indexedDB.open("sotto-app", 1);
        request.onupgradeneeded = () => {
          for (const name of ["entries", "notes"])
            request.result.createObjectStore(name, { keyPath: "id" });
          request.result.createObjectStore("lines");
          request.result
            .createObjectStore("files")
            .put([new File(["sound"], "Interview.mp3")], "b");
        };
        request.onsuccess = () => resolve(request.result.close());
      }),
  );
  await page.evaluate(putRecords, { ...old, lines: [...old.lines, [typed, ["b", 1798500062000]]] });
  await page.goto(`${app.url}${HOME}#/library`);
  await see(row("The ferry leaves"));
  assert.equal(await page.getByRole("listitem").count(), 4);
  const values = (name) => old[name].map(([value]) => value);
  assert.deepEqual(await devices.stored("entries"), values("entries"));
  assert.deepEqual(await devices.stored("notes"), values("notes"));
  assert.deepEqual(
    await devices.stored("lines"),
    values("lines").toSpliced(3, 0, { ...typed, isCorrected: true }),
  );
  await page.getByRole("link", { name: "Interview.mp3" }).click();
  await see("This browser cannot play that file.");
  await page.evaluate(putRecords, { entries: [[{ ...values("entries")[1], isComplete: true }]] });
  await page.reload();
  await press("Transcribe again");
  await see("Keep my 1 corrected line");
  await see(/2\.5 GB download/);
  await see(/is by NVIDIA/);
  await assertLooksRight(page, "again");
  await press("Start");
  assert.match(await page.getByRole("alert").textContent(), /^The transcript is unchanged/);
  assert.equal((await devices.stored("lines")).length, 6);
});

test("a library's file of version 1 is imported", async () => {
  await openWith();
  const { entries, lines } = itemRecords({ id: "old" }, ["Kept.", { text: "", start: 4, end: 8 }]);
  const body = JSON.stringify(lines.map(([line, [, order]]) => [order, line]));
  const items = [{ entry: entries[0][0], lines: { offset: 0, size: body.length } }];
  const index = JSON.stringify({ items, notes: [] });
  const buffer = Buffer.from(`sotto-library 1 ${body.length} ${index.length}\n${body}${index}`);
  await choose({ name: "old.sotto", mimeType: "application/octet-stream", buffer });
  await see(row("old"));
  assert.deepEqual(await devices.stored("lines"), [
    lines[0][0],
    { ...lines[1][0], isCorrected: true },
  ]);
});

test("a search passes over case, accents and punctuation, and takes a phrase in quotes", async () => {
  await openWith(
    itemRecords({ id: "trip" }, ["In der Straße traf Søren", "die Frau aus Łódź."]),
    itemRecords({ id: "home" }, ["Call the plumber, then the bank. It’s 5 €."]),
    itemRecords({ id: "other" }, ["The bank called then."]),
    itemRecords({ id: "tokyo" }, ["今日は", "雨です。"]),
    { notes: [[{ id: "n", text: "Cafe\u0301 list" }]] },
  );
  for (const [query, ...marks] of [
    ["strasse", "Straße"],
    ["soren", "Søren"],
    ["lodz", "Łódź"],
    ["plumber?", "plumber"],
    ['"then the bank"', "then the bank"],
    ["“soren die frau”", "Søren die Frau"],
    ["bank then", "bank", "bank"],
    ["it's", "It’s"],
    ["は雨", "は雨"],
    ["CAFÉ", "Café"],
    ["(.*"],
  ]) {
    await search.fill(query);
    await page.waitForFunction(
      (marks) => `${[...document.querySelectorAll("mark")].map((it) => it.textContent)}` === marks,
      `${marks}`,
    );
  }
});

test("a result opens at its match, and Back finds the search and the place", async () => {
  const filler = Array(90).fill("Nothing of note was said here.");
  const title = (at) => `Meeting ${at} ${"about_the_new_warehouse_".repeat(at % 3 ? 1 : 8)}`;
  await openWith(
    ...Array.from({ length: 30 }, (_, at) =>
      itemRecords({ id: `m${at}`, title: title(at), createdAt: 1.8e12 - at }, [
        ...(at === 25 ? filler : []),
        "Søren will call.",
      ]),
    ),
  );
  await search.fill("soren");
  await see("30 found");
  await assertLooksRight(page, "library-search");
  const link = page.getByRole("link", { name: "Meeting 25" });
  await link.scrollIntoViewIfNeeded();
  const { y } = await link.boundingBox();
  await link.click();
  await page.waitForFunction(() => {
    const { top } = document.querySelector("mark.current")?.getBoundingClientRect() ?? {};
    return top > 0 && top < innerHeight;
  });
  await page.goBack();
  await page.waitForFunction(() => document.activeElement.textContent.startsWith("Meeting 25"));
  assert.deepEqual([await search.inputValue(), (await link.boundingBox()).y], ["soren", y]);
});

test("a chat's result opens with its match marked", async () => {
  await openWith(fixture("stored/app-1"));
  await search.fill('"at six" when');
  await see("1 found");
  await page.getByRole("link", { name: "When is the ferry?" }).click();
  await see(page.locator(".bubble mark", { hasText: "At six" }));
});

test("two tabs agree on names, text, deletions, notes and choices", async (t) => {
  await openWith(
    itemRecords({ id: "first" }, ["Hello there."]),
    itemRecords({ id: "second" }, ["Bye."]),
  );
  await search.fill("zebra");
  await see("Nothing matches");
  const other = await otherTab(t, "library/first");
  await other.press("Correct the line at 0:00");
  await other.page.keyboard.type(" A zebra.\n");
  await see(row("first").locator("mark"));

  await press("Rename first");
  await page.getByRole("textbox", { name: "Name" }).fill(" ");
  await press("Save");
  await see("The name is empty");
  await assertLooksRight(page, "rename");
  await page.getByRole("textbox", { name: "Name" }).fill("Zoo");
  await press("Save");
  await other.see(other.page.getByRole("heading", { name: "Zoo" }));
  await press("Delete Zoo");
  await other.see("That transcript is not on this device");

  await other.go("Talk");
  await other.page.getByText("Add some to answer from").click();
  await other.page.getByRole("textbox", { name: "New note" }).fill("Feed the zebra.");
  await other.press("Add note");
  await press("Delete Feed the zebra.");
  await other.see("Add some to answer from");

  await go("Dictate");
  await other.go("Transcribe");
  await other.page.getByLabel("Language").selectOption("Tibetan");
  await page.waitForFunction(() => document.querySelectorAll("select")[1].value === "bo");
});

test("a note is read in full and edited, and an unsaved edit outlives a reload", async () => {
  const text = `# Packing\n${"- something to bring along\n".repeat(60)}- the last thing`;
  await openWith({ notes: [[{ id: "n", text }]] });
  await page.getByRole("link", { name: "Packing" }).click();
  assert.equal(await page.locator(".prose").textContent(), text);
  await assertLooksRight(page, "note");
  await press("Edit");
  await page.getByRole("textbox").fill("Given up");
  await press("Cancel");
  await press("Edit");
  await page.getByRole("textbox").fill(`${text}, and a map`);
  await page.reload();
  await see(button("Save"));
  await assertLooksRight(page, "note-editing");
  await press("Save");
  await see(page.locator(".prose:not(.unsettled)", { hasText: "and a map" }));
  assert.deepEqual(await devices.stored("notes"), [{ id: "n", text: `${text}, and a map` }]);
});

test("a deletion that fails says so, and is not announced", async () => {
  await openWith(fixture("stored/app-1"));
  await page.evaluate(() => {
    IDBDatabase.prototype.transaction = () => {
      throw new DOMException("The disk failed.", "UnknownError");
    };
  });
  for (const name of ["Café orders", "The ferry leaves at six."]) {
    await press(`Delete ${name}`);
    assert.match(await page.getByRole("alert").textContent(), /^Nothing was deleted/);
    assert.equal(await button(`Delete ${name}`).count(), 1);
    await press("Dismiss");
  }
  assert.equal(await page.getByRole("log").textContent(), "");
});

test("the user's words are checked, kept, and exported with the library", async () => {
  await openWith(fixture("stored/app-1"));
  await go("Dictate");
  await press("Your words");
  const field = page.getByRole("textbox");
  for (const [typed, refusal] of [
    ["x".repeat(101), "up to 100 characters"],
    [Array.from({ length: 1002 }, (_, at) => `w${at}`).join("\n"), "Take out 2."],
  ]) {
    await field.fill(typed);
    await press("Save");
    await see(refusal);
  }
  await field.fill(" Siobhán \r\n\r\nflat  white, 1,000 Oaks\nSiobhán");
  await assertLooksRight(page, "words");
  await press("Save");
  await go("Library");
  const [download] = await Promise.all([page.waitForEvent("download"), press("Export library")]);
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await choose(await download.path());
  await see("Imported");
  await page.reload();
  await go("Models");
  await press("Your words (3)");
  assert.equal(await field.inputValue(), "Siobhán\nflat white\n1,000 Oaks");
});

test("an unfinished file with no audio asks for it again, and takes no other", async () => {
  await openWith(itemRecords({ id: "talk", isComplete: false, fileSize: 5 }, ["So far."]));
  await page.getByRole("link", { name: "talk File" }).click();
  await see(button("Choose it again"));
  const file = (text) => ({ name: "talk", mimeType: "audio/wav", buffer: Buffer.from(text) });
  await choose(file("another"));
  assert.match(await page.getByRole("alert").textContent(), /^That is a different file/);
  await choose(file("sound"));
  await see(row("So far.").getByText("The model was not found"));
});
