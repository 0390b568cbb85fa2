// An item's audio in the database: a file as it was given, or a dictation's samples as they came.

import { HEADER_BYTES, SAMPLE_BYTES, silence, wavFile } from "../audio/wav";
import type { Database } from "./database";
import { rangeOf } from "./records";

export const DICTATION_RATE = 16_000;
/** Larger audio is not copied into storage. */
export const LARGEST_KEPT_AUDIO = 500e6;

/** A dictation's is one WAV file, with silence wherever its audio was not kept. Nothing is copied. */
export async function readAudio(db: Database, id: string): Promise<File | undefined> {
  const tx = db.transaction(["files", "samples"]);
  const samples = tx.objectStore("samples");
  const [[file] = [], keys, chunks] = await Promise.all([
    tx.objectStore("files").get(id),
    samples.getAllKeys(rangeOf(id)),
    samples.getAll(rangeOf(id)),
  ]);
  if (chunks.length === 0) return file;
  // A dictation that was imported has its earlier samples as a file.
  const parts = file ? [file.slice(HEADER_BYTES)] : [];
  let bytes = parts[0]?.size ?? 0;
  for (const [at, chunk] of chunks.entries()) {
    const start = SAMPLE_BYTES * (keys[at]?.[1] ?? 0);
    if (start > bytes) parts.push(silence(start - bytes));
    parts.push(start < bytes ? chunk.slice(bytes - start) : chunk);
    bytes = Math.max(bytes, start + chunk.size);
  }
  return wavFile(parts, DICTATION_RATE);
}

export async function deleteAudio(db: Database, id: string): Promise<void> {
  const tx = db.transaction(["files", "samples"], "readwrite");
  await Promise.all([
    tx.objectStore("files").delete(id),
    tx.objectStore("samples").delete(rangeOf(id)),
    tx.done,
  ]);
}
