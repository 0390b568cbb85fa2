// Finds words in what is saved, whatever their case, accents and punctuation.

import type { Entry, Note } from "../data/database";
import { storedText } from "../data/records";
import { Folded, literal, type Range } from "../text/fold";

const [BEFORE, AFTER] = [40, 140];
/** A phrase in quotes, whose end may not be typed yet, or else a word. */
const TERM = /["“”„«»]([^"“”„«»]+)["“”„«»]?|[^\s"“”„«»]+/g;
const SEPARATOR = "[\\p{P}\\s]";

/** The text before the match, the match, and the text after it. */
export type Excerpt = [string, string, string];

export interface Found {
  saved: Entry | Note;
  excerpt?: Excerpt;
}

interface Texts {
  title: Folded;
  body: Folded;
  original: string;
}

/** An entry or a note is replaced at each change, so what is kept here is never stale. */
const texts = new WeakMap<Entry | Note, Promise<Texts>>();

async function readTexts(saved: Entry | Note): Promise<Texts> {
  const [title, text] =
    "kind" in saved ? [saved.title, await storedText(saved.id)] : ["", saved.text];
  const original = text.normalize();
  return { title: new Folded(title.normalize()), body: new Folded(original), original };
}

function patternOf(term: string): RegExp {
  const { text } = new Folded(term.normalize());
  const words = text.split(RegExp(SEPARATOR, "u")).filter(Boolean).map(literal);
  return RegExp(words.join(`${SEPARATOR}+`) || literal(text), "gu");
}

const firstIn = (text: Folded, pattern: RegExp): Range | undefined =>
  text.matches(pattern).next().value;

/** Those that hold every term of `query`, or nothing once `signal` is aborted. */
export async function search(
  all: (Entry | Note)[],
  query: string,
  signal: AbortSignal,
): Promise<Found[] | undefined> {
  const typed = Array.from(query.matchAll(TERM), ([word, phrase]) => phrase ?? word);
  // Punctuation is looked for only if nothing else was typed.
  const worded = typed.filter((term) => /[^\p{P}\s]/u.test(term));
  const terms = (worded.length > 0 ? worded : typed).map(patternOf);
  const shown = terms.length > 1 ? [patternOf(query), ...terms] : terms;
  const found: Found[] = [];
  for (const saved of all) {
    const reading = texts.get(saved) ?? readTexts(saved);
    texts.set(saved, reading);
    const { title, body, original } = await reading;
    if (signal.aborted) return undefined;
    if (!terms.every((term) => firstIn(title, term) || firstIn(body, term))) continue;
    const match = shown.map((pattern) => firstIn(body, pattern)).find(Boolean);
    found.push({ saved, excerpt: match && around(original, match) });
  }
  return found;
}

function around(text: string, [start, end]: Range): Excerpt {
  const before = text.slice(Math.max(0, start - BEFORE), start);
  return [
    start > BEFORE ? `…${before.replace(/^\S*\s/, "")}` : before,
    text.slice(start, end),
    text.slice(end, end + AFTER),
  ];
}
