/** Cuts a transcript into cues that can be read at a glance. */

import { UNSPACED } from "./transcript.js";
import type { Segment, Transcript } from "./types.js";

/** A cue is one or two lines of this width, where a Chinese character counts as two. */
const LINE_WIDTH = 42;
const LONGEST_SECONDS = 7;
const SHORTEST_SECONDS = 0.4;
const WIDE = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}！-～]/gu;
const SENTENCE_END = /[.?!。？！…]\p{P}*$/u;
const CLAUSE_END = /[,;:，、；：]\p{P}*$/u;

export interface Cue {
  start: number;
  end: number;
  lines: string[];
}

/** Text that stays on one line, with the space before it if there is one. */
interface Unit {
  text: string;
  start: number;
  end: number;
}

export function isTimed(span: Unit): boolean {
  return typeof span?.text === "string" && [span.start, span.end].every(Number.isFinite);
}

export function toCues({ segments, duration }: Omit<Transcript, "gaps">): Cue[] {
  const cues = segments.flatMap((segment) => split(toUnits(segment)));
  for (const [index, cue] of cues.entries()) {
    const next = cues[index + 1]?.start ?? (duration > cue.start ? duration : Infinity);
    const shortest = Math.max(Math.min(cue.start + SHORTEST_SECONDS, next), cue.start + 0.001);
    cue.end = Math.max(Math.min(cue.end, cue.start + LONGEST_SECONDS), shortest);
  }
  return cues;
}

function toUnits(segment: Segment): Unit[] {
  const texts = (segment.text.match(/\S+/g) ?? []).flatMap((word) => breakUp(` ${word}`));
  const times = characterTimes(segment);
  let at = 0;
  return texts.map((text, index) => {
    const start = index === 0 ? segment.start : times[at]?.start;
    at += text.trimStart().length;
    const end = index === texts.length - 1 ? segment.end : times[at - 1]?.end;
    return { text, start: start ?? 0, end: end ?? 0 };
  });
}

let segmenter: Intl.Segmenter | undefined;

/** Finds the words of a script without spaces. Punctuation stays with the word before it. */
function breakUp(text: string): string[] {
  if (!UNSPACED.test(text)) return [text];
  segmenter ??= new Intl.Segmenter(undefined, { granularity: "word" });
  const parts: string[] = [];
  for (const { segment, isWordLike } of segmenter.segment(text)) {
    const starts = isWordLike && parts.at(-1)?.trim();
    parts.push(starts ? segment : (parts.pop() ?? "") + segment);
  }
  return parts;
}

/** A time for each character but spaces: from the words, unless they have no times or other text. */
function characterTimes(segment: Segment): { start: number; end: number }[] {
  const bare = ({ text }: { text: string }): string => text.replace(/\s/g, "");
  const words = Array.isArray(segment.words) && segment.words.every(isTimed) ? segment.words : [];
  const spans = words.map(bare).join("") === bare(segment) ? words : [segment];
  return spans.flatMap((span) => {
    const { length } = bare(span);
    const time = (index: number): number => span.start + ((span.end - span.start) * index) / length;
    return Array.from({ length }, (_, index) => ({ start: time(index), end: time(index + 1) }));
  });
}

function split(units: Unit[]): Cue[] {
  const [first, last] = [units[0], units.at(-1)];
  if (!first || !last) return [];
  const lines = last.end - first.start <= LONGEST_SECONDS || first === last ? wrap(units) : [];
  if (lines.length > 0) return [{ start: first.start, end: last.end, lines }];
  const at = bestBreak(units, Infinity);
  return [...split(units.slice(0, at)), ...split(units.slice(at))];
}

/** No lines if the units do not fit in two. */
function wrap(units: Unit[]): string[] {
  const line = (part: Unit[]): string => part.reduce((all, { text }) => all + text, "").trim();
  if (units.length === 1 || width(line(units)) <= LINE_WIDTH) return [line(units)];
  const at = bestBreak(units, LINE_WIDTH + 1);
  return at === 0 ? [] : [line(units.slice(0, at)), line(units.slice(at))];
}

/** The break nearest the middle, or at a stop or a pause near it. 0 if a side is always too wide. */
function bestBreak(units: Unit[], widest: number): number {
  const total = units.reduce((sum, { text }) => sum + width(text), 0);
  let [best, lowest, before] = [0, Infinity, 0];
  for (const [index, { text, end }] of units.entries()) {
    const next = units[index + 1];
    before += width(text);
    const after = total - before + Number(!next?.text.startsWith(" "));
    if (!next || before > widest || after > widest) continue;
    const isAwkward = strandsPunctuation(text, next.text);
    if (isAwkward && widest < Infinity) continue;
    const stop = SENTENCE_END.test(text) ? 0.35 : CLAUSE_END.test(text) ? 0.15 : 0;
    const pause = next.start - end > 0.5 ? 0.35 : 0;
    const cost = Math.abs(before / total - 0.5) - Math.max(stop, pause) + Number(isAwkward);
    if (cost < lowest) [best, lowest] = [index + 1, cost];
  }
  return best;
}

/** Whether a break would part a bracket from what it opens, or French's " ?" from its word. */
function strandsPunctuation(before: string, after: string): boolean {
  const opens = /[\p{Ps}\p{Pi}]$/u.test(before) && (before.length <= 2 || after[0] !== " ");
  return opens || /^ [?!:;»]\p{P}*$/u.test(after);
}

function width(text: string): number {
  return [...text.replace(/\p{M}/gu, "")].length + (text.match(WIDE)?.length ?? 0);
}
