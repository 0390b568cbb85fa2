// What the app does about Safari's rules: storage that may be deleted, and speech that needs a
// gesture. No model is loaded. The tests share one profile, so they run in order.

import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { APP, APP_DIR, driver, putRecords } from "../support/app.mjs";
import { fixture } from "../support/chat.mjs";
import { launch, SAMPLE } from "../support/index.mjs";
import { APPLE_VOICES, IPHONE, installIosSpeech } from "../support/ios-speech.mjs";
import { assertLooksRight } from "../support/looks.mjs";

const WARNING = "The browser may delete this library";
const STORES = ["entries", "lines", "notes", "files"];

const app = await launch({ mounts: { [APP]: APP_DIR }, onDisk: true });
const folder = await mkdtemp(join(tmpdir(), "sotto-library-"));
after(() => Promise.all([app.close(), rm(folder, { recursive: true })]));
afterEach(() => assert.deepEqual(app.errors.splice(0), []));

await app.page.addInitScript(() => {
  // Firefox runs this in about:blank too.
  if (!navigator.storage) return;
  // An ordinary tab is refused.
  navigator.storage.persisted = async () => false;
  navigator.storage.persist = async () => (window.answer = "grants" in sessionStorage);
});
// Its hub has no models.
const LIBRARY = `${app.url}${APP}?hub=/nothing#/library`;
await app.page.goto(LIBRARY);
const { page, button, press, go, see, region, choose } = await driver(app.page);
page.setDefaultTimeout(30_000);

const alert = () => page.getByRole("alert").textContent();
const told = (text) => see(region("Backup").getByText(text));

/** Every record with its key, and each file with a digest of its bytes. */
const dump = () =>
  page.evaluate(async (names) => {
    const result = (request) =>
      new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    async function describe(file) {
      const digest = await crypto.subtle.digest("SHA-256", await file.arrayBuffer());
      return [file.name, file.type, file.lastModified, new Uint8Array(digest).join()];
    }
    const [db, all] = [await result(indexedDB.open("sotto-app")), {}];
    for (const name of names) {
      const store = db.transaction(name).objectStore(name);
      const [keys, values] = await Promise.all([store.getAllKeys(), store.getAll()].map(result));
      const shown = name === "files" ? values.map(([file]) => describe(file)) : values;
      all[name] = (await Promise.all(shown)).map((value, at) => [keys[at], value]);
    }
    db.close();
    return all;
  }, STORES);

async function evict() {
  await page.evaluate(
    () => new Promise((resolve) => (indexedDB.deleteDatabase("sotto-app").onsuccess = resolve)),
  );
  await page.reload();
  await see("Nothing here yet");
}

/** From a file on disk, as a user's is. */
async function importBytes(bytes, name = "mine.sotto") {
  await writeFile(join(folder, name), bytes);
  await choose(join(folder, name));
}

let archive;
let original;

test("a library that the browser may delete says so, unless it is empty or persistent", async () => {
  await see(button("Import"));
  assert.equal(await page.getByText(WARNING).or(button("Export library")).count(), 0);
  await page.evaluate(putRecords, fixture("stored/app-1"));
  await page.evaluate(() => sessionStorage.setItem("grants", ""));
  await page.reload();
  await page.waitForFunction(() => window.answer);
  await page.getByText(WARNING).waitFor({ state: "detached" });
  await see(button("Export library"));

  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await see(WARNING);
  await page.getByText(WARNING).click();
  await see(/Installing Sotto.*storage of its own, so export first/);
  await assertLooksRight(page, "library-at-risk");
});

test("the export is one file, which brings back all but models after an eviction", async () => {
  await page.evaluate(
    async (url) => {
      const audio = new File([await (await fetch(url)).blob()], "Café.ogg", { type: "audio/ogg" });
      indexedDB.open("sotto-app").onsuccess = ({ target: { result: db } }) => {
        const store = db.transaction("files", "readwrite").objectStore("files");
        store.put([audio], "b");
        store.put([new File(["weights"], "mine.gguf")], "chat");
        db.close();
      };
    },
    app.mount("/sample", SAMPLE.audio),
  );
  original = await dump();
  assert.equal(original.files.pop()[0], "chat");
  const [download] = await Promise.all([page.waitForEvent("download"), press("Export library")]);
  assert.match(download.suggestedFilename(), /^library-\d{4}-\d\d-\d\d\.sotto$/);
  await told("Exported 3 items and 1 note");
  archive = await readFile(await download.path());
  assert.match(archive.toString("latin1"), /^sotto-library 2 \d+ \d+\n/);

  await evict();
  await importBytes(archive, "gone.sotto");
  await told("Imported 3 items and 1 note.");
  await see("Café orders");
  await rm(join(folder, "gone.sotto"));
  assert.deepEqual(await dump(), original);
  await go("Talk");
  await see("1 to answer from");
  await go("Library");
});

test("an import leaves what is there as it is, and adds what is not", async () => {
  page.once("dialog", (dialog) => dialog.accept());
  await press("Delete Café orders");
  await button("Delete Café orders").waitFor({ state: "detached" });
  const [line, note] = [
    { text: "Good evening.", start: 0, end: 1 },
    { id: "n", text: "At ten." },
  ];
  await page.evaluate(putRecords, { lines: [[line, ["b", 1798500061000]]], notes: [[note]] });
  await importBytes(archive);
  await told("Imported 1 item and 0 notes. 2 items and 1 note were already here");
  const expected = structuredClone(original);
  [expected.lines[2][1], expected.notes[0][1]] = [line, note];
  assert.deepEqual(await dump(), expected);
});

test("a wrong, cut-off, damaged or newer file is refused, and nothing is stored", async () => {
  await evict();
  const edited = (from, to) => Buffer.from(archive.toString("latin1").replace(from, to), "latin1");
  const cases = [
    [await readFile(SAMPLE.audio), /not a Sotto library/],
    [Buffer.alloc(0), /not a Sotto library/],
    [archive.subarray(0, 18), /cut off/],
    [archive.subarray(0, -1), /cut off/],
    [edited(/^.*/, "sotto-library 3"), /newer version/],
    [Buffer.from(archive).fill(0, archive.length - 99), /damaged/],
    [edited('"role":"assistant"', '"rule":"assistant"'), /damaged/],
    [edited('"language":"en"', '"language":"e!"'), /damaged/],
    [
      edited('"id":"b","kind":"file","title":"Int', '"id":"chat","kind":"file","title":"'),
      /damaged/,
    ],
  ];
  for (const [at, [bytes, message]] of cases.entries()) {
    await importBytes(bytes, `${at}.sotto`);
    await page.getByRole("alert").getByText(`${at}.sotto`).waitFor();
    assert.match(await alert(), /^Nothing was imported/);
    assert.match(await alert(), message);
  }
  assert.deepEqual(Object.values(await dump()).flat(), []);
});

test("an import that runs out of room keeps whole items, and a second one finishes it", async () => {
  await page.evaluate(() => {
    const { put } = IDBObjectStore.prototype;
    IDBObjectStore.prototype.put = function (...record) {
      if (this.name !== "files") return put.apply(this, record);
      IDBObjectStore.prototype.put = put;
      throw new DOMException("There is no room.", "QuotaExceededError");
    };
  });
  await importBytes(archive);
  await page
    .getByRole("alert")
    .getByText("storage is full. It had added 1 item and 1 note")
    .waitFor();
  await button("Delete Café orders").waitFor();
  assert.deepEqual((await dump()).lines, original.lines.slice(0, 2));
  await importBytes(archive);
  await told("Imported 2 items");
  assert.deepEqual(await dump(), original);
});

test("in WebKit, audio is copied out of the file before it is stored", async () => {
  await evict();
  const tab = await app.newTab("/");
  await tab.addInitScript((value) => {
    Object.defineProperty(navigator, "userAgent", { value });
    const { arrayBuffer } = Blob.prototype;
    window.bytesRead = 0;
    Blob.prototype.arrayBuffer = function () {
      window.bytesRead += this.size;
      return arrayBuffer.call(this);
    };
  }, IPHONE);
  await tab.goto(LIBRARY);
  const ui = await driver(tab);
  await ui.see(ui.button("Import"));
  await ui.choose(join(folder, "mine.sotto"));
  await ui.see("Imported 3 items");
  assert.equal(await tab.evaluate(() => window.bytesRead), (await readFile(SAMPLE.audio)).length);
  await tab.close();
  assert.deepEqual(await dump(), original);
});

test("on iOS, Speak and Send unlock speech before any model loads, if replies are read", async () => {
  await page.bringToFront();
  await page.addInitScript(`(${installIosSpeech})(${JSON.stringify(APPLE_VOICES)})`);
  await go("Talk");
  async function type() {
    await page.getByRole("textbox", { name: "Message" }).fill("Hello?");
    await page.keyboard.press("Enter");
  }
  for (const [act, readsAloud] of [
    [() => press("Speak"), true],
    [type, true],
    [type, false],
  ]) {
    await page.reload();
    await page.getByLabel("Read aloud").setChecked(readsAloud);
    await act();
    assert.equal(await page.evaluate(() => window.ios.isUnlocked), readsAloud);
  }
});
