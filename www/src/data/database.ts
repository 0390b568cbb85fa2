// What the app keeps on the device. docs/app.md describes the format.

import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Gap, Segment, TurnTimings } from "sotto";

/** A later version adds a step to `upgrade`, and a fixture to the tests. */
const VERSION = 1;

export interface Entry {
  id: string;
  kind: "dictation" | "file" | "chat";
  title: string;
  createdAt: number;
  /** Seconds of audio. */
  duration: number;
  language: string;
  /** Its recording or its file has been heard to the end. */
  isComplete: boolean;
  /** Heights from 0 to 1, evenly spread over `duration`. */
  waveform?: number[];
  /** The stretches that have no text. */
  gaps?: Gap[];
}

/** A message of a chat. */
export interface Said {
  role: "user" | "assistant";
  text: string;
  isInterrupted?: boolean;
  /** The passages of notes that the model was given. */
  sources?: string[];
  timings?: TurnTimings;
}

export type Line = Segment | Said;

export interface Note {
  id: string;
  text: string;
}

interface Schema extends DBSchema {
  entries: { key: string; value: Entry };
  /** Each has its own record, so a new one costs the same however many there are. */
  lines: { key: [id: string, order: number]; value: Line };
  notes: { key: string; value: Note };
  /** An entry's audio under its id, and a model of the user's own under its kind. */
  files: { key: string; value: File[] };
}

export type Database = IDBPDatabase<Schema>;

export const database: Promise<Database> = (async () =>
  openDB<Schema>("sotto-app", VERSION, {
    upgrade(db) {
      db.createObjectStore("entries", { keyPath: "id" });
      db.createObjectStore("lines");
      db.createObjectStore("notes", { keyPath: "id" });
      db.createObjectStore("files");
    },
    // A newer version, in another tab, cannot upgrade until this one lets go.
    blocking: () => database.then((db) => db.close()),
  }))();

/** Ids sort by age. */
export function newId(): string {
  return `${Date.now().toString(36)}-${Math.random().toString(36).slice(2, 10)}`;
}
