// The user's notes, and the passages of them that fit a question.

import { signal } from "@preact/signals";
import type { Embedder } from "sotto";
import { read, write } from "../data/access";
import { type Note, newId } from "../data/database";
import { embedder } from "../models/slots";

const LONGEST_NOTE = 200_000;
/** Each character that the model must read delays its answer. */
const PASSAGE_LENGTH = 240;
const MOST_PASSAGES = 3;
/** A passage must be this close to the question, and nearly as close as the best. */
const [LEAST_COSINE, MOST_BEHIND] = [0.25, 0.12];

export const notes = signal<Note[]>([]);
/** Those that storage does not have yet. */
export const unsavedNotes = signal<Note[]>([]);

export async function readNotes(): Promise<void> {
  notes.value = (await read((db) => db.getAll("notes"))) ?? [];
}

export async function addNote(text: string): Promise<void> {
  if (text.length > LONGEST_NOTE) {
    throw new Error(`A note may have ${LONGEST_NOTE.toLocaleString()} characters. Split this one.`);
  }
  const note = { id: newId(), text };
  notes.value = [...notes.value, note];
  unsavedNotes.value = [...unsavedNotes.value, note];
  await write(`note-${note.id}`, async (db) => {
    await db.put("notes", note);
    unsavedNotes.value = unsavedNotes.value.filter((other) => other !== note);
  });
}

export async function deleteNote(id: string): Promise<void> {
  notes.value = notes.value.filter((note) => note.id !== id);
  await write(`note-${id}`, (db) => db.delete("notes", id));
}

const SENTENCES = new Intl.Segmenter(undefined, { granularity: "sentence" });
const PIECE = new RegExp(`.{1,${PASSAGE_LENGTH}}(?=\\s|$)|.{1,${PASSAGE_LENGTH}}`, "gsu");

/** Runs of whole sentences. A line's end always ends one, so a list's items stay apart. */
function passagesOf({ text }: Note): string[] {
  return text.split("\n").flatMap((line) => {
    const passages = [""];
    for (const { segment } of SENTENCES.segment(line)) {
      const joined = passages.at(-1) + segment;
      if (joined.length <= PASSAGE_LENGTH) passages[passages.length - 1] = joined;
      else passages.push(...(segment.match(PIECE) ?? []));
    }
    return passages.map((passage) => passage.trim()).filter(Boolean);
  });
}

type Index = { passage: string; vector: Float32Array }[];

/** Vectors of different models cannot be compared, so each model has its own. */
const indexes = new WeakMap<Embedder, Map<Note, Index>>();

/** Embeds the notes that are new to the model. */
export async function indexNotes(signal: AbortSignal, cancelsLoad = true): Promise<Index> {
  if (notes.value.length === 0) return [];
  const model = await embedder.get(cancelsLoad ? signal : undefined);
  const known = indexes.get(model) ?? new Map<Note, Index>();
  indexes.set(model, known);
  for (const note of notes.value.filter((note) => !known.has(note))) {
    const passages = passagesOf(note);
    const vectors = await model.embed(passages, { signal });
    known.set(
      note,
      vectors.map((vector, at) => ({ passage: passages[at] ?? "", vector })),
    );
  }
  return notes.value.flatMap((note) => known.get(note) ?? []);
}

const dot = (a: Float32Array, b: Float32Array): number =>
  a.reduce((sum, value, at) => sum + value * (b[at] ?? 0), 0);

export async function passagesFor(question: string, signal: AbortSignal): Promise<string[]> {
  const index = await indexNotes(signal, false);
  const [asked] =
    index.length > 0 ? await (await embedder.get()).embed([question], { signal }) : [];
  if (!asked) return [];
  const own = dot(asked, asked);
  const ranked = index
    .map(({ passage, vector }) => ({
      passage,
      cosine: dot(asked, vector) / Math.sqrt(own * dot(vector, vector)),
    }))
    .sort((a, b) => b.cosine - a.cosine);
  const least = Math.max(LEAST_COSINE, (ranked[0]?.cosine ?? 0) - MOST_BEHIND);
  const close = ranked.filter(({ cosine }) => cosine >= least).map(({ passage }) => passage);
  return [...new Set(close)].slice(0, MOST_PASSAGES);
}
