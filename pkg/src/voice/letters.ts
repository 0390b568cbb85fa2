/** Text as the letters that it sounds like, so that misheard words can be compared. */

import { NUMBER, spelled } from "./numbers.js";

/** Letters that are easily taken for one another. */
const ALIKE_LETTERS = ["aeiouy", "bp", "dt", "cgkq", "szx", "fvw", "mn", "lr"];

/** Bare letters. A character that is a whole syllable counts as three. */
export function lettersOf(text: string): string[] {
  const plain = text.normalize("NFKD").toLowerCase().replace(NUMBER, spelled);
  const letters = plain.match(/[\p{L}\p{N}]/gu) ?? [];
  return letters.flatMap((one) => (/\p{sc=Han}/u.test(one) ? [one, one, one] : [one]));
}

/** It is the same for letters that sound alike. */
export function soundOf(letter = ""): string {
  return ALIKE_LETTERS.find((letters) => letter && letters.includes(letter)) ?? letter;
}
