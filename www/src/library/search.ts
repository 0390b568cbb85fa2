// Finds words in the saved items, whatever their case and accents.

import type { Entry } from "../data/database";
import { storedText } from "../data/records";

const [BEFORE, AFTER] = [40, 140];

export interface Found {
  entry: Entry;
  /** The text before the match, the match, and the text after it. */
  excerpt?: [string, string, string];
}

/** It keeps the length, so a place in the result is the same place in `text`. */
function folded(text: string): string {
  const bare = text.replace(/[À-ɏḀ-ỿ]/g, (letter) => letter.normalize("NFD").charAt(0));
  return bare.replaceAll("’", "'").toLowerCase();
}

/** It reads each entry once. */
export class Searcher {
  readonly #texts = new Map<string, Promise<{ text: string; body: string }>>();

  /** The entries that hold every word of `query`, or nothing once `signal` is aborted. */
  async find(entries: Entry[], query: string, signal: AbortSignal): Promise<Found[] | undefined> {
    const terms = folded(query.normalize()).match(/\S+/g) ?? [];
    const found: Found[] = [];
    for (const entry of entries) {
      const [title, { text, body }] = [folded(entry.title.normalize()), await this.#read(entry.id)];
      if (signal.aborted) return undefined;
      if (!terms.every((term) => title.includes(term) || body.includes(term))) continue;
      const match = [terms.join(" "), ...terms].find((term) => body.includes(term));
      found.push({
        entry,
        excerpt: match ? around(text, body.indexOf(match), match.length) : undefined,
      });
    }
    return found;
  }

  #read(id: string): Promise<{ text: string; body: string }> {
    const read =
      this.#texts.get(id) ??
      storedText(id).then((stored) => {
        const text = stored.normalize();
        return { text, body: folded(text) };
      });
    this.#texts.set(id, read);
    return read;
  }
}

function around(text: string, start: number, length: number): [string, string, string] {
  const before = text.slice(Math.max(0, start - BEFORE), start);
  const end = start + length;
  return [
    start > BEFORE ? `…${before.replace(/^\S*\s/, "")}` : before,
    text.slice(start, end),
    text.slice(end, end + AFTER),
  ];
}
