// Where a segment's words lie in its text, and their times after a correction.

import type { Segment, Word } from "sotto";

export interface Placed {
  word: Word;
  from: number;
  to: number;
}

export function placeWords({ text, words = [] }: Segment): Placed[] {
  let to = 0;
  return words.flatMap((word) => {
    const from = text.indexOf(word.text.trim(), to);
    if (from < 0) return [];
    to = from + word.text.trim().length;
    return [{ word, from, to }];
  });
}

/** The words of a segment that lie mostly after `seconds`, if it has any. */
export function partAfter(segment: Segment, seconds: number): Segment | undefined {
  if (segment.end <= seconds) return undefined;
  if (segment.start >= seconds) return segment;
  const later = placeWords(segment).filter(({ word }) => word.start + word.end > 2 * seconds);
  const [first, words] = [later[0], later.map(({ word }) => word)];
  if (!first) return undefined;
  const start = Math.max(seconds, first.word.start);
  return { text: segment.text.slice(first.from), start, end: segment.end, words };
}

/** Words before and after the change keep their times, and the new ones share the time between. */
export function corrected(segment: Segment, typed: string): Segment {
  const [old, text] = [segment.text, typed.trim().replace(/\s+/g, " ")];
  if (!segment.words || text === old) return { ...segment, text };
  let [head, tail] = [0, 0];
  const shorter = Math.min(old.length, text.length);
  while (head < shorter && old[head] === text[head]) head++;
  while (tail < shorter - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;

  const placed = placeWords(segment);
  const before = placed.filter(({ to }) => to < head);
  const after = placed.filter(({ from }) => from > old.length - tail);
  const changed = placed.slice(before.length, placed.length - after.length);
  const start = changed[0]?.word.start ?? before.at(-1)?.word.end ?? segment.start;
  const end = changed.at(-1)?.word.end ?? after[0]?.word.start ?? segment.end;
  const rest = old.length - (after[0]?.from ?? old.length);
  const texts = text.slice(before.at(-1)?.to, text.length - rest).match(/\S+/g) ?? [];
  const time = (at: number): number => start + ((end - start) * at) / texts.length;
  const between = texts.map((text, at) => ({
    text,
    start: time(at),
    end: time(at + 1),
    probability: 1,
  }));
  const wordsOf = (list: Placed[]): Word[] => list.map(({ word }) => word);
  return { ...segment, text, words: [...wordsOf(before), ...between, ...wordsOf(after)] };
}
