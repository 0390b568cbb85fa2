// The user's notes. Every tab has the same.

import { signal } from "@preact/signals";
import { read, write, writeOnce } from "../data/access";
import { type Database, type Note, newId } from "../data/database";
import { topic } from "../data/tabs";
import { Trouble } from "../ui/explain";

const LONGEST_NOTE = 200_000;

/** Oldest first. A note is replaced whenever it changes. */
export const notes = signal<Note[]>([]);
/** Those that storage does not have yet. */
export const unsavedNotes = signal<Note[]>([]);

export const notesRead: Promise<void> = read((db) => db.getAll("notes")).then((all = []) => {
  notes.value = all;
});

const changes = topic<{ id: string; note?: Note }>("notes");
changes.listen(({ id, note }) => notesRead.then(() => show(id, note)));

function show(id: string, note: Note | undefined): void {
  const others = notes.value.filter((other) => other.id !== id);
  notes.value = note ? [...others, note].sort((a, b) => (a.id < b.id ? -1 : 1)) : others;
}

/** For a note that has been stored, or without one for a deletion. */
export function publishNote(id: string, note?: Note): void {
  show(id, note);
  changes.tell({ id, note });
}

export const isUnsaved = (id: string): boolean => unsavedNotes.value.some((it) => it.id === id);

/** It throws at once if the text is too long. Storage is retried until it has the note. */
export function saveNote(text: string, id = newId()): void {
  if (text.length > LONGEST_NOTE) {
    const advice = `A note may have ${LONGEST_NOTE.toLocaleString("en")} characters. Split this one.`;
    throw new Trouble("That note is too long", advice);
  }
  const note = { id, text };
  show(id, note);
  unsavedNotes.value = [...unsavedNotes.value.filter((other) => other.id !== id), note];
  write(`note-${id}`, async (db) => {
    await db.put("notes", note);
    unsavedNotes.value = unsavedNotes.value.filter((other) => other !== note);
    changes.tell({ id, note });
  });
}

export async function deleteNote(id: string): Promise<void> {
  async function remove(db: Database): Promise<void> {
    const tx = db.transaction(["notes", "embeddings"], "readwrite");
    const stores = [tx.objectStore("notes"), tx.objectStore("embeddings")];
    await Promise.all([...stores.map((store) => store.delete(id)), tx.done]);
  }
  await writeOnce("Nothing was deleted", remove);
  // This takes the place of a write that is being retried.
  if (isUnsaved(id)) await write(`note-${id}`, remove);
  unsavedNotes.value = unsavedNotes.value.filter((other) => other.id !== id);
  publishNote(id);
}
