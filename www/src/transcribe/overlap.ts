// A run that goes on with a transcript hears some of it again. This finds where the new words begin.

import type { Segment, Word } from "sotto";
import type { Spoken } from "../data/database";
import { partsWhere, placeWords } from "../editor/words";

/** Two runs give one word times that are no further apart than this. */
const SLACK_SECONDS = 0.6;

const middleOf = ({ start, end }: Word): number => (start + end) / 2;
const lettersOf = ({ text }: Word): string => text.toLowerCase().replace(/[\p{P}\s]/gu, "");

/**
 * Gives a filter for the run's segments, which passes only what follows the line `last`. Times alone
 * would lose a short word at the join, so it looks for that line's last word.
 */
export function following(last: Spoken | undefined): (segment: Segment) => Segment | undefined {
  if (!last) return (segment) => segment;
  const word = last.words?.at(-1);
  // A correction may have deleted the line's last words, which must not come back.
  const known = word && (!last.isCorrected || word.end >= last.end) ? word : undefined;
  const until = last.end;
  let isPast = false;

  function partOf(segment: Segment): Segment | undefined {
    if (isPast || segment.start >= until) return segment;
    const placed = placeWords(segment);
    const distance = (other: Word): number => Math.abs(middleOf(other) - middleOf(known ?? other));
    const [same] = placed
      .filter(
        ({ word }) =>
          known && lettersOf(word) === lettersOf(known) && distance(word) < SLACK_SECONDS,
      )
      .sort((a, b) => distance(a.word) - distance(b.word));
    if (!same) return partsWhere(segment, (middle) => middle > until).at(-1);
    isPast = true;
    const later = placed.slice(placed.indexOf(same) + 1);
    const [first, words] = [later[0], later.map(({ word }) => word)];
    return (
      first && { ...segment, text: segment.text.slice(first.from), start: first.word.start, words }
    );
  }
  return (segment) => {
    const part = partOf(segment);
    if (!part) return undefined;
    isPast = true;
    const start = Math.max(until, part.start);
    return { ...part, start, end: Math.max(start, segment.end) };
  };
}
