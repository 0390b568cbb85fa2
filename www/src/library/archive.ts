// The file that holds a whole library. docs/app.md describes the format.

import type { Entry, Line, Note } from "../data/database";
import { lineFromVersion1 } from "../data/migration";
import { Trouble } from "../ui/explain";
import { type Index, isIndex, isLinesOf, type Span } from "./archive-schema";

const MAGIC = "sotto-library";
const VERSION = 2;
const LONGEST_HEADER = 64;

export type OrderedLine = [order: number, line: Line];

/** Parts stay Blobs, so audio is read only as the browser saves the file. */
export class ArchiveWriter {
  readonly #items: Index["items"] = [];
  readonly #parts: Blob[] = [];
  #size = 0;

  get count(): number {
    return this.#items.length;
  }

  add(entry: Entry, lines: OrderedLine[], audio: File | undefined): void {
    this.#items.push({
      entry,
      lines: this.#append(new Blob([JSON.stringify(lines)])),
      audio: audio && {
        ...this.#append(audio),
        name: audio.name,
        type: audio.type,
        lastModified: audio.lastModified,
      },
    });
  }

  finish(notes: Note[], vocabulary: string[]): Blob {
    const index = new Blob([
      JSON.stringify({ items: this.#items, notes, vocabulary } satisfies Index),
    ]);
    return new Blob([`${MAGIC} ${VERSION} ${this.#size} ${index.size}\n`, ...this.#parts, index]);
  }

  #append(part: Blob): Span {
    const offset = this.#size;
    this.#parts.push(part);
    this.#size += part.size;
    return { offset, size: part.size };
  }
}

export interface ArchivedItem {
  entry: Entry;
  readLines(): Promise<OrderedLine[]>;
  /** A slice of the archive, which has not been read. */
  audio: File | undefined;
}

export interface Archive {
  items: ArchivedItem[];
  notes: Note[];
  vocabulary: string[];
}

const refusal = (reason: string): Error => new Trouble("Nothing was imported", reason);

/** Checks all but the audio's bytes, so that a bad file is refused before anything is stored. */
export async function openArchive(file: File): Promise<Archive> {
  const damaged = refusal(`“${file.name}” is damaged. Export the library again.`);
  async function parse(part: Blob): Promise<unknown> {
    const text = await part.text();
    try {
      return JSON.parse(text);
    } catch {
      throw damaged;
    }
  }

  const { version, body, rest } = await readHeader(file);
  const index = await parse(rest);
  if (!isIndex(index)) throw damaged;
  function slice({ offset, size }: Span): Blob {
    if (offset + size > body.size) throw damaged;
    return body.slice(offset, offset + size);
  }
  const items = index.items.map(({ entry, lines, audio }) => ({
    entry,
    audio: audio && new File([slice(audio)], audio.name, audio),
    async readLines() {
      const parsed = await parse(slice(lines));
      if (!isLinesOf(entry.kind, parsed)) throw damaged;
      const all = parsed as OrderedLine[];
      return version > 1
        ? all
        : all.map(([order, line]): OrderedLine => [order, lineFromVersion1(line)]);
    },
  }));
  // They are read again when they are stored, so that only one item's text is in memory at a time.
  for (const item of items) await item.readLines();
  return { items, notes: index.notes, vocabulary: index.vocabulary ?? [] };
}

async function readHeader(file: File): Promise<{ version: number; body: Blob; rest: Blob }> {
  const start = await file.slice(0, LONGEST_HEADER).text();
  const name = `“${file.name}”`;
  if (!start.startsWith(`${MAGIC} `)) {
    throw refusal(`${name} is not a Sotto library. Choose a file that “Export library” made.`);
  }
  // A later version may change all that follows its number.
  const version = Number.parseInt(start.slice(MAGIC.length), 10);
  if (version > VERSION) {
    throw refusal(`${name} is from a newer version of Sotto. Update the app, and try again.`);
  }
  const [header = "", bodySize, indexSize] = start.match(/^\S+ \d+ (\d+) (\d+)\n/) ?? [];
  const bodyEnd = header.length + Number(bodySize);
  if (!header || file.size < bodyEnd + Number(indexSize)) {
    throw refusal(`${name} is cut off. Copy it again, or export the library again.`);
  }
  return { version, body: file.slice(header.length, bodyEnd), rest: file.slice(bodyEnd) };
}
