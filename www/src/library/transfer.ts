// Exports the library to one file, and adds such a file's contents to it.

import { isWebKit } from "../browser";
import { causeOf, storageProblem } from "../data/access";
import { readAudio } from "../data/audio";
import { type Database, database, type Note } from "../data/database";
import { publish } from "../data/entries";
import { addRecords, readRecords } from "../data/records";
import { vocabulary } from "../data/settings";
import { publishNote, unsavedNotes } from "../notes/notes";
import { addWords } from "../speech/vocabulary";
import { download } from "../ui/download";
import { Trouble } from "../ui/explain";
import { counted } from "../ui/format";
import { type ArchivedItem, ArchiveWriter, type OrderedLine, openArchive } from "./archive";

const COPY_BYTES = 16 * 2 ** 20;

const contents = (items: number, notes: number): string =>
  `${counted(items, "item")} and ${counted(notes, "note")}`;

const sentences = (...parts: (string | false | undefined)[]): string =>
  parts.filter(Boolean).join(" ");

/** Resolves with what to tell the user. */
export async function exportLibrary(): Promise<string> {
  const archive = new ArchiveWriter();
  const allNotes = new Map<string, Note>();
  let unreadable = 0;
  try {
    const db = await database;
    for (const id of await db.getAllKeys("entries")) {
      const [records, audio] = await Promise.all([readRecords(db, id), readAudio(db, id)]);
      // Another tab may have deleted it.
      if (!records) continue;
      const lines = records.orders.map((order, at) => [order, records.lines[at]] as OrderedLine);
      const isLost = audio && !(await isReadable(audio));
      if (isLost) unreadable++;
      archive.add(records.entry, lines, isLost ? undefined : audio);
    }
    for (const note of [...(await db.getAll("notes")), ...unsavedNotes.value]) {
      allNotes.set(note.id, note);
    }
  } catch (error) {
    throw new Trouble("Nothing was exported", causeOf(error), error);
  }
  // Swedish writes a date as ISO 8601 does, and this one is local.
  const name = `library-${new Date().toLocaleDateString("sv")}.sotto`;
  download(name, archive.finish([...allNotes.values()], vocabulary.value));
  return sentences(
    `Exported ${contents(archive.count, allNotes.size)} as ${name}.`,
    unreadable > 0 && `The audio of ${counted(unreadable, "item")} could not be read.`,
    storageProblem.value && "Text that is not saved yet is left out.",
  );
}

/** One recording whose file the browser has lost would fail the whole download. */
function isReadable(audio: Blob): Promise<boolean> {
  return audio
    .slice(-1)
    .arrayBuffer()
    .then(Boolean, () => false);
}

/** Whatever has an id that is already here is passed over. Resolves with what to tell the user. */
export async function importLibrary(file: File): Promise<string> {
  const archive = await openArchive(file);
  const added = { items: 0, notes: 0 };
  try {
    const db = await database;
    for (const note of archive.notes) if (await importNote(db, note)) added.notes++;
    for (const item of archive.items) if (await importItem(db, item)) added.items++;
  } catch (error) {
    const cause =
      Object(error).name === "NotReadableError" ? "The file could not be read." : causeOf(error);
    const soFar = `It had added ${contents(added.items, added.notes)}.`;
    throw new Trouble(
      "The import stopped",
      `${cause} ${soFar} Import again to add the rest.`,
      error,
    );
  }
  const leftOut = addWords(archive.vocabulary);
  const [oldItems, oldNotes] = [
    archive.items.length - added.items,
    archive.notes.length - added.notes,
  ];
  return sentences(
    `Imported ${contents(added.items, added.notes)}.`,
    oldItems + oldNotes > 0 &&
      `${contents(oldItems, oldNotes)} were already here, and are unchanged.`,
    leftOut > 0 && `Your list of words had no room for ${counted(leftOut, "more word")}.`,
  );
}

async function importNote(db: Database, note: Note): Promise<boolean> {
  const { store, done } = db.transaction("notes", "readwrite");
  const add = async (): Promise<unknown> => (await store.count(note.id)) === 0 && store.put(note);
  const [isAdded] = await Promise.all([add().then(Boolean), done]);
  if (isAdded) publishNote(note.id, note);
  return isAdded;
}

async function importItem(db: Database, item: ArchivedItem): Promise<boolean> {
  if (await db.count("entries", item.entry.id)) return false;
  const audio = item.audio && isWebKit ? await copyOf(item.audio) : item.audio;
  const isAdded = await addRecords(db, item.entry, await item.readLines(), audio);
  if (isAdded) publish({ id: item.entry.id, entry: item.entry });
  return isAdded;
}

/** Given a slice of a file, WebKit's IndexedDB stores the whole file. */
async function copyOf(file: File): Promise<File> {
  const parts: Blob[] = [];
  for (let at = 0; at < file.size; at += COPY_BYTES) {
    parts.push(new Blob([await file.slice(at, at + COPY_BYTES).arrayBuffer()]));
  }
  return new File(parts, file.name, { type: file.type, lastModified: file.lastModified });
}
