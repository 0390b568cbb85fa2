// The user's own words: names and jargon for the speech model to favour.

import { vocabulary } from "../data/settings";
import { Trouble } from "../ui/explain";

/** The library's limits. */
const [MOST_PHRASES, LONGEST_PHRASE] = [1000, 100];
/** A list may be pasted from a sentence or a spreadsheet. A comma inside a number is no separator. */
const SEPARATOR = /[\n\t;、，；]|,(?!\d)|(?<!\d),/;

const tidied = (phrases: string[]): string[] => [
  ...new Set(phrases.map((it) => it.normalize().trim().replace(/\s+/g, " ")).filter(Boolean)),
];

export function setWords(typed: string): void {
  const phrases = tidied(typed.split(SEPARATOR));
  const long = phrases.find(({ length }) => length > LONGEST_PHRASE);
  if (long) {
    const advice = `Each line may have up to ${LONGEST_PHRASE} characters.`;
    throw new Trouble(`“${long.slice(0, 30)}…” is too long`, advice);
  }
  if (phrases.length > MOST_PHRASES) {
    const advice = `It may have 1,000 words or phrases. Take out ${phrases.length - MOST_PHRASES}.`;
    throw new Trouble("The list is too long", advice);
  }
  vocabulary.value = phrases;
}

/** Gives the number that found no room. */
export function addWords(more: string[]): number {
  const all = tidied([...vocabulary.value, ...more]);
  vocabulary.value = all.filter(({ length }) => length <= LONGEST_PHRASE).slice(0, MOST_PHRASES);
  return all.length - vocabulary.value.length;
}
