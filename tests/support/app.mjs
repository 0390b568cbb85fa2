// Drives the built app by its roles and names. It is served under a sub-path with no special headers.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { root } from "../../scripts/lib/paths.mjs";

export const APP = "/some/folder/";
export const APP_DIR = join(root, "www/dist");
export const HOME = `${APP}?hub=/hub`;

/** Waits out the reload of a first visit, after which the service worker has served the page. */
export async function driver(page) {
  // Long enough to download a model.
  page.setDefaultTimeout(180_000);
  await page.waitForFunction(() => crossOriginIsolated && document.querySelector("h1"));
  const button = (name) => page.getByRole("button", { name, exact: true, disabled: false });
  return {
    page,
    /** Only one that can be pressed. */
    button,
    press: (name) => button(name).click(),
    async go(name) {
      await page.getByRole("navigation").getByRole("link", { name }).click();
      await page.getByRole("heading", { level: 1, name }).waitFor();
    },
    /** Waits for a text or an element, and fails at once on an error that the app shows. */
    async see(what) {
      const isText = typeof what === "string" || what instanceof RegExp;
      const wanted = isText ? page.getByRole("main").getByText(what) : what;
      const problem = page.locator(".problem");
      await wanted.or(problem).first().waitFor();
      assert.deepEqual(await problem.allInnerTexts(), []);
    },
    region: (name) => page.getByRole("region", { name }),
    choose: (files, at = 0) => page.locator("[type=file]").nth(at).setInputFiles(files),
    row: (text) => page.getByRole("listitem").filter({ hasText: text }),
    /** Gives the file's name and its bytes. */
    async exported(format) {
      const pressing = button(`Export ${format}`).click();
      const [download] = await Promise.all([page.waitForEvent("download"), pressing]);
      return [download.suggestedFilename(), await readFile(await download.path())];
    },
    async send(text) {
      await page.getByRole("textbox", { name: "Message" }).fill(text);
      await page.keyboard.press("Enter");
    },
  };
}

/** Leaves `page` at the site's root, with no library and nothing that its views remember. */
export async function emptyLibrary(page, url) {
  await page.goto(`${url}/`);
  await page.evaluate(async () => {
    sessionStorage.clear();
    await new Promise((resolve) => (indexedDB.deleteDatabase("sotto-app").onsuccess = resolve));
  });
}

/** Runs in the page. It stores the file at `url` as the audio of the item `id`. */
export async function putAudio([url, id, name = "audio"]) {
  const file = new File([await (await fetch(url)).blob()], name);
  await new Promise((resolve) => {
    indexedDB.open("sotto-app").onsuccess = ({ target: { result: db } }) => {
      const tx = db.transaction("files", "readwrite");
      tx.objectStore("files").put([file], id);
      tx.oncomplete = () => resolve(db.close());
    };
  });
}

/**
 * An item's records, for `putRecords`. A line that is a string takes `seconds`, and its words share
 * them. A word that ends in "~" is doubtful.
 */
export function itemRecords(entry, lines, seconds = 4) {
  function timed(text, index) {
    const all = text.split(" ");
    const time = (at) => seconds * (index + at / all.length);
    const words = all.map((word, at) => ({
      text: word.replace(/~$/, ""),
      start: time(at),
      end: time(at + 1),
      probability: word.endsWith("~") ? 0.2 : 0.9,
    }));
    return { text: text.replaceAll("~", ""), start: time(0), end: time(all.length), words };
  }
  const usual = { kind: "file", title: entry.id, createdAt: 1.8e12, language: "en" };
  return {
    entries: [[{ ...usual, duration: seconds * lines.length, isComplete: true, ...entry }]],
    lines: lines.map((line, at) => [
      typeof line === "string" ? timed(line, at) : line,
      [entry.id, at + 1],
    ]),
  };
}

/**
 * Runs in the page, once the app has made its database. `records` has a list of `[value, key?]` for
 * each store.
 */
export function putRecords(records) {
  return new Promise((resolve, reject) => {
    indexedDB.open("sotto-app").onsuccess = ({ target: { result: db } }) => {
      const tx = db.transaction(Object.keys(records), "readwrite");
      for (const [name, list] of Object.entries(records)) {
        for (const record of list) tx.objectStore(name).put(...record);
      }
      tx.oncomplete = () => resolve(db.close());
      tx.onabort = () => reject(tx.error);
    };
  });
}
