/** Finds which heard words sound like what was said, by aligning their letters in order. */

import { soundOf } from "./letters.js";

/** What a heard letter earns beside the same said one, and beside one like it. */
const [SAME, ALIKE] = [2, 0.5];

export interface Costs {
  /** Of a letter that is wrong, missing or extra. */
  mistake: number;
  /** What a stretch of echo must earn to count, if this word begins it at this said letter. */
  entry(word: number, saidLetter: number): number;
  canBeEcho(word: number): boolean;
}

/** For a word that is echo, how many said letters lie behind it. */
export type Match = number | undefined;

/** The best matches for the words so far, newest first. */
interface Path {
  score: number;
  matches?: { match: Match; earlier: Path["matches"] };
}

const NO_PATH: Path = { score: -Infinity };

/**
 * Gives a match for each word. The person's own words earn nothing, and no said letter is used twice.
 * Each row has a path for every count of said letters that lie behind.
 */
export function align(words: string[][], said: string[], costs: Costs): Match[] {
  const { mistake } = costs;
  const sounds = said.map((letter) => soundOf(letter));
  let own: Path[] = Array.from({ length: said.length + 1 }, () => ({ score: 0 }));
  let echo: Path[] = own.map(() => NO_PATH);
  for (const [index, word] of words.entries()) {
    let row = own.map((path, at) =>
      costs.canBeEcho(index)
        ? better(plus(path, -costs.entry(index, at)), echo[at] as Path)
        : NO_PATH,
    );
    for (const letter of word) {
      const [above, sound] = [row, soundOf(letter)];
      let left = NO_PATH;
      row = above.map((path, at) => {
        const earned = said[at - 1] === letter ? SAME : sounds[at - 1] === sound ? ALIKE : -mistake;
        left = better(plus(above[at - 1] ?? NO_PATH, earned), plus(better(path, left), -mistake));
        return left;
      });
    }
    let best = NO_PATH;
    own = own.map((path, at) => {
      best = better(best, better(path, echo[at] as Path));
      return matched(best, undefined);
    });
    echo = row.map(matched);
  }
  const matches: Match[] = [];
  for (let at = [...own, ...echo].reduce(better).matches; at; at = at.earlier)
    matches.push(at.match);
  return matches.reverse();
}

const better = (a: Path, b: Path): Path => (b.score > a.score ? b : a);
const plus = ({ score, matches }: Path, earned: number): Path => ({
  score: score + earned,
  matches,
});
const matched = ({ score, matches }: Path, match: Match): Path => ({
  score,
  matches: { match, earlier: matches },
});
