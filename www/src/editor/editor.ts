// A transcript that is open: its place, its search, and what the keys do to them.

import { computed, signal } from "@preact/signals";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";
import { announce } from "../ui/announcer";
import { clock } from "../ui/format";
import { beginCorrection } from "./correction";
import { Finder } from "./finder";
import { Playback } from "./playback";
import { DOUBTFUL, placeWords } from "./words";

/** A player rounds the time that it is sent to, which must not light the word before. */
const LEAD_SECONDS = 0.01;

export const reachedIn = (list: { start: number }[], time: number): number =>
  list.findLastIndex(({ start }) => start <= time + LEAD_SECONDS);

export class Editor {
  readonly item: Item<Spoken>;
  readonly playback = new Playback();
  readonly finder: Finder;
  readonly dialog = signal<"go to" | "keys" | undefined>();
  /** The index of the line at the playback's place. */
  readonly current = computed(() =>
    Math.max(0, reachedIn(this.item.lines.value, this.playback.time.value)),
  );

  constructor(item: Item<Spoken>) {
    this.item = item;
    this.finder = new Finder(item, (seconds) => this.playback.seek(seconds));
  }

  goTo(seconds: number): void {
    this.playback.seek(Math.min(seconds, this.item.entry.value.duration));
  }

  skip(seconds: number): void {
    this.goTo(this.playback.time.value + seconds);
  }

  stepLine(by: 1 | -1): void {
    const lines = this.item.lines.value;
    const now = lines[this.current.value]?.start ?? 0;
    const line =
      by > 0
        ? lines.find(({ start }) => start > now + LEAD_SECONDS)
        : (lines.findLast(({ start }) => start < now - LEAD_SECONDS) ?? lines[0]);
    if (!line) return;
    this.playback.seek(line.start);
    if (!this.playback.isPlaying.value) announce(`${clock(line.start)} ${line.text}`);
  }

  /** After the last one, it goes round to the first. */
  nextDoubt(): void {
    const words = this.item.lines.value.flatMap(({ words = [] }) => words);
    const doubts = words.filter(({ probability }) => probability < DOUBTFUL);
    const word = doubts[reachedIn(doubts, this.playback.time.value) + 1] ?? doubts[0];
    if (word) this.playback.seek(word.start);
    announce(word?.text ?? "No word is doubtful.");
  }

  /** The audio waits for the correction. A doubtful word at the place is selected. */
  correct(index = this.current.value): void {
    const { item, playback } = this;
    const [line, order] = [item.lines.value[index], item.orders[index]];
    if (!line || order === undefined) return;
    const wasPlaying = playback.isPlaying.value;
    const lit =
      index === this.current.value && line.words?.[reachedIn(line.words, playback.time.value)];
    const doubt = placeWords(line).find(({ word }) => word === lit && word.probability < DOUBTFUL);
    beginCorrection(item, order, {
      selection: doubt && [doubt.from, doubt.to],
      onEnd: () => wasPlaying && playback.play(),
    });
    playback.pause();
  }
}
