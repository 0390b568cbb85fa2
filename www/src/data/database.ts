// What the app keeps on the device. docs/app.md describes the format.

import { signal } from "@preact/signals";
import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Gap, Segment, TurnTimings } from "sotto";
import { lineFromVersion1 } from "./migration";

/** A later version adds a step to `upgrade`, and a fixture to the tests. */
const VERSION = 2;

export interface Entry {
  id: string;
  kind: "dictation" | "file" | "chat";
  title: string;
  /** The user gave the title, so it no longer follows the first line. */
  isRenamed?: boolean;
  createdAt: number;
  /** Seconds of audio. */
  duration: number;
  language: string;
  /** Its recording or its file has been heard to the end. */
  isComplete: boolean;
  /** Heights of the audio, evenly spread over `duration`. */
  waveform?: number[];
  /** The stretches that have no text. */
  gaps?: Gap[];
  /** Of a dictation, the stretches whose audio is stored. */
  recorded?: Stretch[];
  /** Of a file, its size, by which it is known again. */
  fileSize?: number;
  /** The file's own name, once the item has another. */
  fileName?: string;
}

export interface Stretch {
  start: number;
  end: number;
}

/** A line of a transcript. */
export interface Spoken extends Segment {
  isCorrected?: boolean;
}

/** A message of a chat. */
export interface Said {
  role: "user" | "assistant";
  text: string;
  isInterrupted?: boolean;
  /** The reply reached its limit. */
  isCutShort?: boolean;
  /** The passages of notes that the model was given. */
  sources?: string[];
  timings?: TurnTimings;
}

export type Line = Spoken | Said;

export interface Note {
  id: string;
  text: string;
}

/** A note's passages as one model embeds them. It is a cache. */
export interface Embedded {
  model: string;
  /** The note's text at the time. */
  text: string;
  passages: { text: string; vector: Float32Array }[];
}

interface Schema extends DBSchema {
  entries: { key: string; value: Entry };
  /** Each has its own record, so a new one costs the same however many there are. */
  lines: { key: [id: string, order: number]; value: Line };
  notes: { key: string; value: Note };
  /** An entry's audio under its id, and a model of the user's own under its kind. */
  files: { key: string; value: File[] };
  /** A dictation's 16-bit samples, a few seconds to a record, by the number of the first. */
  samples: { key: [id: string, first: number]; value: Blob };
  /** By a note's id. */
  embeddings: { key: string; value: Embedded };
}

export type Database = IDBPDatabase<Schema>;

/** A tab with an older version has not let go of the database, so it cannot be upgraded yet. */
export const isBlocked = signal(false);

export const database: Promise<Database> = (async () =>
  openDB<Schema>("sotto-app", VERSION, {
    blocked: () => (isBlocked.value = true),
    async upgrade(db, from, _to, tx) {
      isBlocked.value = false;
      if (from < 1) {
        db.createObjectStore("entries", { keyPath: "id" });
        db.createObjectStore("lines");
        db.createObjectStore("notes", { keyPath: "id" });
        db.createObjectStore("files");
      }
      if (from < 2) {
        db.createObjectStore("samples");
        db.createObjectStore("embeddings");
        // A failure aborts the whole upgrade, which `openDB` reports.
        tx.done.catch(() => {});
        for await (const cursor of tx.objectStore("lines")) {
          const line = lineFromVersion1(cursor.value);
          if (line !== cursor.value) await cursor.update(line);
        }
      }
    },
    // A newer version, in another tab, cannot upgrade until this one lets go.
    blocking: () => database.then((db) => db.close()),
  }))();

/** Ids sort by age. */
export function newId(): string {
  return `${Date.now().toString(36)}-${Math.random().toString(36).slice(2, 10)}`;
}
