// Where a line's words lie in its text, and their times after a correction.

import { diffArrays } from "diff";
import type { Segment, Word } from "sotto";
import type { Spoken, Stretch } from "../data/database";
import { CJK } from "../text/join";

/** A word that the model gave less than this probability is marked. */
export const DOUBTFUL = 0.5;

/** Scripts without spaces are compared letter by letter. */
const UNSPACED = `${CJK}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}\\p{sc=Mymr}\\p{sc=Tibt}`;
const TOKEN = RegExp(`[${UNSPACED}]\\p{M}*|[^\\s${UNSPACED}]+`, "gu");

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

/** The same, `seconds` later. */
export function shifted<Span extends Stretch & { words?: Word[] }>(
  span: Span,
  seconds: number,
): Span {
  const words = span.words?.map((word) => shifted(word, seconds));
  return { ...span, start: span.start + seconds, end: span.end + seconds, ...(words && { words }) };
}

/** The runs of a segment's words whose middles pass `isWanted`, each as a segment of its own. */
export function partsWhere(segment: Segment, isWanted: (second: number) => boolean): Segment[] {
  const passes = ({ start, end }: Stretch): boolean => isWanted((start + end) / 2);
  const placed = placeWords(segment);
  if (placed.length === 0) return passes(segment) ? [segment] : [];
  const runs: Placed[][] = [[]];
  for (const one of placed) {
    if (passes(one.word)) runs.at(-1)?.push(one);
    else runs.push([]);
  }
  if (runs.length === 1) return [segment];
  return runs.flatMap((run) => {
    const [first, last] = [run[0], run.at(-1)];
    if (!first || !last) return [];
    const [text, words] = [segment.text.slice(first.from, last.to), run.map(({ word }) => word)];
    return [{ text, start: first.word.start, end: last.word.end, words }];
  });
}

/** The words of `line` that `text` leaves as they are, with their new places in it. */
function keptWords(line: Segment, text: string): Placed[] {
  const [before, after] = [[...line.text.matchAll(TOKEN)], [...text.matchAll(TOKEN)]];
  /** How far each letter of an unchanged token has moved. */
  const moves = new Map<number, number>();
  let [old, now] = [0, 0];
  for (const { added, removed, count } of diffArrays(before.map(String), after.map(String))) {
    for (const [at, token] of added || removed ? [] : before.slice(old, old + count).entries()) {
      const move = (after[now + at]?.index ?? 0) - token.index;
      for (let letter = 0; letter < token[0].length; letter++)
        moves.set(token.index + letter, move);
    }
    if (!added) old += count;
    if (!removed) now += count;
  }
  return placeWords(line).flatMap(({ word, from, to }) => {
    const move = moves.get(from);
    const isKept = move !== undefined && text.startsWith(line.text.slice(from, to), from + move);
    return isKept && moves.get(to - 1) === move ? [{ word, from: from + move, to: to + move }] : [];
  });
}

/** Unchanged words keep their times. New ones take the time of those that they replace. */
export function corrected(line: Spoken, typed: string): Spoken {
  const text = typed.trim().replace(/\s+/g, " ");
  if (text === line.text) return line;
  if (!line.words) return { ...line, text, isCorrected: true };
  const [old, words] = [line.words, [] as Word[]];
  let previous: Placed | undefined;
  for (const next of [...keptWords(line, text), undefined]) {
    const first = previous ? old.indexOf(previous.word) + 1 : 0;
    const replaced = old.slice(first, next && old.indexOf(next.word));
    const start = replaced[0]?.start ?? previous?.word.end ?? line.start;
    const end = Math.max(start, replaced.at(-1)?.end ?? next?.word.start ?? line.end);
    const texts = text.slice(previous?.to, next?.from).match(/\S+/g) ?? [];
    const time = (at: number): number =>
      at === texts.length ? end : start + ((end - start) * at) / texts.length;
    for (const [at, text] of texts.entries()) {
      const times = (texts.length === replaced.length && replaced[at]) || {
        start: time(at),
        end: time(at + 1),
      };
      words.push({ text, start: times.start, end: times.end, probability: 1 });
    }
    if (next) words.push(next.word);
    previous = next;
  }
  return { ...line, text, words, isCorrected: true };
}
