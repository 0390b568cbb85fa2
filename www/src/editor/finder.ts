// Find and replace in a transcript.

import { computed, signal } from "@preact/signals";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";
import { findIn, type Match, rangesByLine } from "../text/find";
import { historyOf } from "./history";
import { corrected, placeWords } from "./words";

export class Finder {
  readonly isOpen = signal(false);
  readonly query = signal("");
  readonly isExact = signal(false);
  readonly isWholeWords = signal(false);
  readonly matches = computed(() => {
    const options = { isExact: this.isExact.value, isWholeWords: this.isWholeWords.value };
    return this.isOpen.value ? findIn(this.#item.lines.value, this.query.value, options) : [];
  });
  readonly ranges = computed(() => rangesByLine(this.matches.value));
  /** The index of the current match. */
  readonly at = computed(() => Math.min(this.#chosen.value, this.matches.value.length - 1));
  readonly current = computed(() => this.matches.value[this.at.value]);
  readonly #item: Item<Spoken>;
  readonly #chosen = signal(0);
  readonly #onMove: (seconds: number) => void;

  /** `onMove` gets the time of each match that becomes the current one. */
  constructor(item: Item<Spoken>, onMove: (seconds: number) => void) {
    this.#item = item;
    this.#onMove = onMove;
  }

  /** Goes to the first match. */
  find(query = this.query.value): void {
    [this.isOpen.value, this.query.value] = [true, query];
    this.#choose(0);
  }

  step(by: 1 | -1): void {
    this.#choose(this.at.value + by);
  }

  /** Goes on to the next match, which is never one inside the new text. */
  replace(text: string): void {
    const [match, { index = 0, range: [from] = [0] } = {}] = [
      this.current.value,
      this.current.value?.[0],
    ];
    if (!match) return;
    this.#replace([match], text);
    const isLater = ([part]: Match): boolean =>
      part !== undefined && (part.index - index || part.range[0] - from - text.length) >= 0;
    this.#choose(Math.max(0, this.matches.value.findIndex(isLater)));
  }

  /** Gives the number of matches. They are one step to undo. */
  replaceAll(text: string): number {
    const matches = this.matches.value;
    if (matches.length > 0) this.#replace(matches, text);
    return matches.length;
  }

  /** A match that runs over several lines gets its new text in the first. */
  #replace(matches: Match[], text: string): void {
    const [lines, texts] = [this.#item.lines.value, new Map<number, string>()];
    for (const match of matches.toReversed()) {
      for (const [at, { index, range }] of match.entries()) {
        const old = texts.get(index) ?? lines[index]?.text ?? "";
        texts.set(index, old.slice(0, range[0]) + (at === 0 ? text : "") + old.slice(range[1]));
      }
    }
    const changes = [...texts].map(
      ([index, typed]) =>
        [this.#item.orders[index] as number, corrected(lines[index] as Spoken, typed)] as const,
    );
    historyOf(this.#item).change(new Map(changes));
  }

  #choose(at: number): void {
    const { length } = this.matches.value;
    this.#chosen.value = (at + length) % length || 0;
    const [part] = this.current.value ?? [];
    const line = part && this.#item.lines.value[part.index];
    if (!part || !line) return;
    const word = placeWords(line).find(({ to }) => to > part.range[0])?.word;
    this.#onMove(Math.max(line.start, word?.start ?? 0));
  }
}
