// The passages of the notes that fit a question. A note is embedded once, and its vectors are stored.

import { signal } from "@preact/signals";
import type { Embedder, PassageIndex } from "sotto";
import { read } from "../data/access";
import { database, type Embedded, type Note } from "../data/database";
import { embedder } from "../models/slots";
import { working } from "../offline/work";
import { notes, notesRead } from "./notes";

/** A question that is no closer than this to any passage is not about the notes. */
const LEAST_COSINE = 0.25;
/** A small model is misled by passages that it does not need, so these must be near the best. */
const RETRIEVED = { most: 3, mostBehind: 0.12 };
/** Few enough that a question's own vector does not wait long behind them. */
const PASSAGES_AT_ONCE = 8;

/** A note that has no stored vectors yet is searched through the library's index of it. */
type Searchable = Embedded | PassageIndex;

/** Vectors of different models cannot be compared, so each model has its own. */
const prepared = new WeakMap<Embedder, WeakMap<Note, Promise<Searchable>>>();

/** The number of notes that cannot be searched yet, because the model is reading them. */
export const notesBeingRead = signal(0);

/** Notes go in turn. */
let indexing: Promise<unknown> = Promise.resolve();
let storing: Promise<unknown> = Promise.resolve();

async function prepare(model: Embedder, note: Note): Promise<Searchable> {
  const name = `${embedder.name} ${model.dimensions}`;
  const stored = await read((db) => db.get("embeddings", note.id));
  if (stored?.model === name && stored.text === note.text) return stored;
  notesBeingRead.value++;
  const index = working(() => indexing.then(() => model.index([note.text])));
  indexing = index.catch(() => {}).then(() => notesBeingRead.value--);
  // Without its stored vectors a note is only indexed again, so a failure here costs nothing.
  const keep = async (): Promise<void> => store(model, name, note, await index);
  storing = Promise.all([storing, indexing])
    .then(keep)
    .catch(() => {});
  return index;
}

/** An index gives its passages but not their vectors, so they are embedded again, while no one waits. */
async function store(
  model: Embedder,
  name: string,
  note: Note,
  index: PassageIndex,
): Promise<void> {
  const texts = (await index.search("", Infinity)).map(({ text }) => text);
  const passages: Embedded["passages"] = [];
  while (passages.length < texts.length) {
    await indexing;
    if (!notes.peek().includes(note)) return;
    const some = texts.slice(passages.length, passages.length + PASSAGES_AT_ONCE);
    const vectors = await model.embed(some);
    passages.push(...vectors.map((vector, at) => ({ text: some[at] as string, vector })));
  }
  const embedded = { model: name, text: note.text, passages };
  prepared.get(model)?.set(note, Promise.resolve(embedded));
  const db = await database;
  if (notes.peek().includes(note)) await db.put("embeddings", embedded, note.id);
}

async function prepareAll(model: Embedder): Promise<Searchable[]> {
  const known = prepared.get(model) ?? new WeakMap<Note, Promise<Searchable>>();
  prepared.set(model, known);
  const all = notes.peek().map((note) => {
    const searchable = known.get(note) ?? prepare(model, note);
    known.set(note, searchable);
    searchable.catch(() => known.delete(note));
    return searchable;
  });
  return Promise.all(all);
}

/** Loads the model, and starts on the notes that it has not read. It does not wait for them. */
export async function prepareNotes(signal?: AbortSignal): Promise<void> {
  await notesRead;
  if (notes.peek().length === 0) return;
  // A question that needs them reports the failure.
  prepareAll(await embedder.getIfReachable(signal)).catch(() => {});
}

/** For a note that has just been saved. It downloads nothing. */
export function prepareNotesAhead(): void {
  if (embedder.isHere) prepareNotes().catch(() => {});
}

function cosine(a: Float32Array, b: Float32Array): number {
  let [ab, aa, bb] = [0, 0, 0];
  for (let at = 0; at < a.length; at++) {
    const [x, y] = [a[at] as number, b[at] as number];
    ab += x * y;
    aa += x * x;
    bb += y * y;
  }
  return ab / (Math.sqrt(aa * bb) || 1);
}

export async function passagesFor(question: string, signal: AbortSignal): Promise<string[]> {
  if (notes.peek().length === 0) return [];
  const model = await embedder.getIfReachable();
  const all = await prepareAll(model);
  const [asked] = (await model.embed([question], { signal })) as [Float32Array];
  const matches = all.map((one) =>
    "search" in one
      ? one.search(question, RETRIEVED.most, { signal })
      : one.passages.map(({ text, vector }) => ({ text, score: cosine(asked, vector) })),
  );
  const ranked = (await Promise.all(matches)).flat().sort((a, b) => b.score - a.score);
  const best = ranked[0]?.score ?? 0;
  const close = ranked.filter(({ score }) => score >= best - RETRIEVED.mostBehind);
  if (best < LEAST_COSINE) return [];
  return [...new Set(close.map(({ text }) => text))].slice(0, RETRIEVED.most);
}
