// Finds a phrase in a list of lines, also where it runs from one line into the next.

import { Folded, literal, type Range } from "./fold";
import { CJK, joined } from "./join";

export interface FindOptions {
  /** Case and accents count. */
  isExact?: boolean;
  isWholeWords?: boolean;
}

/** Its part in each line that it touches. */
export type Match = { index: number; range: Range }[];

const LETTER = `(?![${CJK}])[\\p{L}\\p{N}\\p{M}]`;

export function findIn(
  lines: { text: string }[],
  query: string,
  options: FindOptions = {},
): Match[] {
  if (!query.trim()) return [];
  const { text, starts } = joined(lines);
  const phrase = literal(options.isExact ? query : new Folded(query).text).replace(/\s+/g, "\\s+");
  const pattern = RegExp(
    options.isWholeWords ? `(?<!${LETTER})${phrase}(?!${LETTER})` : phrase,
    "gu",
  );
  const ranges = options.isExact
    ? Array.from(text.matchAll(pattern), ({ 0: it, index }): Range => [index, index + it.length])
    : [...new Folded(text).matches(pattern)];
  let first = 0;
  const matches = ranges.map(([from, to]) => {
    while ((starts[first + 1] ?? Infinity) <= from) first++;
    const parts: Match = [];
    for (let index = first; (starts[index] ?? Infinity) < to; index++) {
      const [start, length] = [starts[index] as number, lines[index]?.text.length ?? 0];
      const range: Range = [Math.max(0, from - start), Math.min(length, to - start)];
      if (range[0] < range[1]) parts.push({ index, range });
    }
    return parts;
  });
  return matches.filter((parts) => parts.length > 0);
}

/** The ranges of `matches`, by the index of their line. */
export function rangesByLine(matches: Match[]): Map<number, Range[]> {
  const groups = Map.groupBy(matches.flat(), ({ index }) => index);
  return new Map([...groups].map(([index, parts]) => [index, parts.map(({ range }) => range)]));
}
