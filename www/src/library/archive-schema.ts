// The JSON in a library's file. A record that the views could not draw must not reach storage.

import type { Entry, Note } from "../data/database";
import { CATALOG } from "../models/catalog";
import { languageName } from "../text/languages";
import { date } from "../ui/format";

/** Bytes of the body. */
export interface Span {
  offset: number;
  size: number;
}

export interface Index {
  items: {
    entry: Entry;
    lines: Span;
    audio?: Span & Pick<File, "name" | "type" | "lastModified">;
  }[];
  notes: Note[];
  vocabulary?: string[];
}

type Check = (value: unknown) => boolean;

const text: Check = (value) => typeof value === "string";
const flag: Check = (value) => typeof value === "boolean";
const count: Check = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
/** JSON writes NaN as null, and one such figure must not cost a whole library. */
const figure: Check = (value) => typeof value === "number" || value === null;

function optional(check: Check): Check {
  return (value) => value === undefined || check(value);
}

function oneOf(...choices: unknown[]): Check {
  return (value) => choices.includes(value);
}

function listOf(check: Check): Check {
  return (value) => Array.isArray(value) && value.every(check);
}

function record(fields: Record<string, Check>): Check {
  const checks = Object.entries(fields);
  return (value) =>
    value instanceof Object && checks.every(([name, check]) => check(Reflect.get(value, name)));
}

/** `Intl` throws on a time or a language that it cannot show. */
function formattedBy(format: (value: never) => string, check: Check): Check {
  return (value) => {
    try {
      return check(value) && format(value as never) !== "";
    } catch {
      return false;
    }
  };
}

/** An id goes into addresses, and shares the `files` store with the kinds of model. */
const id: Check = (value) =>
  typeof value === "string" && /^[\w-]+$/.test(value) && !Object.hasOwn(CATALOG, value);

const SPAN = { offset: count, size: count };
const TIMES = { start: figure, end: figure };

const entry = record({
  id,
  kind: oneOf("dictation", "file", "chat"),
  title: text,
  createdAt: formattedBy(date, count),
  duration: figure,
  language: formattedBy(languageName, text),
  isComplete: flag,
  recorded: optional(listOf(record(TIMES))),
  waveform: optional(listOf(figure)),
  gaps: optional(listOf(record({ ...TIMES, reason: oneOf("damaged", "unintelligible") }))),
});
const audio = record({ ...SPAN, name: text, type: text, lastModified: figure });
const index = record({
  items: listOf(record({ entry, lines: record(SPAN), audio: optional(audio) })),
  notes: listOf(record({ id, text })),
  vocabulary: optional(listOf(text)),
});

const segment = record({ text, ...TIMES, words: optional(listOf(record({ text, ...TIMES }))) });
const message = record({
  role: oneOf("user", "assistant"),
  text,
  sources: optional(listOf(text)),
  timings: optional(record({ firstSentenceMs: figure })),
});

export const isIndex = (value: unknown): value is Index => index(value);

export function isLinesOf(kind: Entry["kind"], value: unknown): boolean {
  return listOf(record({ 0: count, 1: kind === "chat" ? message : segment }))(value);
}
