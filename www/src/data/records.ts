// An item's records in the database: its entry, its lines and its audio.

import { joined } from "../text/join";
import { read } from "./access";
import type { Database, Entry, Line } from "./database";

/** Lines are read this many at a time, so that a long transcript does not freeze the page. */
const PAGE = 200;

export interface Records {
  entry: Entry;
  lines: Line[];
  /** The second part of each line's key. */
  orders: number[];
}

/** The lines to write, by their orders. `undefined` deletes one. */
export type LineChanges = Map<number, Line | undefined>;

/** The keys of an item's lines or samples. */
export const rangeOf = (id: string, after = -Infinity): IDBKeyRange =>
  IDBKeyRange.bound([id, after], [id, Infinity], true);

export async function readRecords(db: Database, id: string): Promise<Records | undefined> {
  const entry = await db.get("entries", id);
  const [lines, orders]: [Line[], number[]] = [[], []];
  for (let count = PAGE; entry && count === PAGE; ) {
    const [{ store }, range] = [db.transaction("lines"), rangeOf(id, orders.at(-1))];
    const page = await Promise.all([store.getAll(range, PAGE), store.getAllKeys(range, PAGE)]);
    lines.push(...page[0]);
    orders.push(...page[1].map(([, order]) => order));
    count = page[0].length;
  }
  return entry && { entry, lines, orders };
}

/** All or nothing, so that an entry never says more than its stored lines do. */
export async function writeRecords(
  db: Database,
  entry: Entry,
  changes: LineChanges,
): Promise<void> {
  const tx = db.transaction(["entries", "lines"], "readwrite", { durability: "strict" });
  const lines = tx.objectStore("lines");
  const requests: Promise<unknown>[] = [tx.done];
  try {
    for (const [order, line] of changes) {
      requests.push(line ? lines.put(line, [entry.id, order]) : lines.delete([entry.id, order]));
    }
    requests.push(tx.objectStore("entries").put(entry));
    // Left to itself, it would commit only after this page has heard of each write.
    tx.commit();
  } catch (error) {
    // The requests that were made before it must not be committed alone.
    Promise.allSettled(requests);
    tx.abort();
    throw error;
  }
  await Promise.all(requests);
}

/** Stores a whole item or none of it. Gives false, and changes nothing, if its id is taken. */
export async function addRecords(
  db: Database,
  entry: Entry,
  lines: [order: number, line: Line][],
  audio: File | undefined,
): Promise<boolean> {
  const tx = db.transaction(["entries", "lines", "files"], "readwrite", { durability: "strict" });
  const [entries, store] = [tx.objectStore("entries"), tx.objectStore("lines")];
  // `done` rejects along with any request, and with `abort`.
  const requests: Promise<unknown>[] = [tx.done];
  tx.done.catch(() => {});
  if (await entries.count(entry.id)) return false;
  try {
    for (const [order, line] of lines) requests.push(store.put(line, [entry.id, order]));
    if (audio) requests.push(tx.objectStore("files").put([audio], entry.id));
    requests.push(entries.put(entry));
  } catch (error) {
    Promise.allSettled(requests);
    tx.abort();
    throw error;
  }
  await Promise.all(requests);
  return true;
}

export async function deleteRecords(db: Database, id: string): Promise<void> {
  const tx = db.transaction(["entries", "lines", "files", "samples"], "readwrite");
  await Promise.all([
    tx.objectStore("entries").delete(id),
    tx.objectStore("lines").delete(rangeOf(id)),
    tx.objectStore("files").delete(id),
    tx.objectStore("samples").delete(rangeOf(id)),
    tx.done,
  ]);
}

export async function storedText(id: string): Promise<string> {
  const records = await read((db) => readRecords(db, id));
  return joined(records?.lines ?? []).text;
}
