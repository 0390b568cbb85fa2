/** From a transcriber's updates to what the person is saying, and whether they have finished. */

import type { Update } from "../speech/types.js";
import { inEarshot, withoutEcho } from "./echo.js";
import type { Said } from "./speaker.js";
import { HALT, hasWords, wordsOf } from "./words.js";

/** A sound that has given no words for this long keeps the reply waiting no longer. */
const WORDLESS_MS = 2000;
/** A final of this many seconds may be only a part of long speech, whose next words follow soon. */
const PART_SECONDS = 19;
const NEXT_PART_MS = 700;
/** Clear speech is reported about this long after it begins. */
const REPORTED_MS = 150;
/** The chunks whose times are kept: a microphone's last 40 to 80 seconds. */
const CHUNKS_KEPT = 2000;
/** Like any single word, these are what the model makes of a cough. */
const STOCK = /^(thank you|thanks for watching)\W*$/i;

interface Listener {
  heard(update: Update): void;
  /** Takes the person's final words, and when they ended by `performance.now()`. */
  asked(words: string, endedAt: number): void;
  changed(): void;
}

export class Hearing {
  /** The person's words that are not final yet. */
  partial = "";
  readonly #said: readonly Said[];
  readonly #over: AbortSignal;
  readonly #listener: Listener;
  /** When each utterance that has no final yet was reported. A transcriber can be several behind. */
  readonly #starts: number[] = [];
  readonly #chunks: { seconds: number; at: number }[] = [];
  /** The text of the current utterance, and the text at its last pause. */
  #text = "";
  #paused: string | undefined;
  /** Whether the app has had a partial of the current utterance. */
  #isShown = false;
  /** It runs while words are expected of a sound that has given none. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(said: readonly Said[], over: AbortSignal, listener: Listener) {
    this.#said = said;
    this.#over = over;
    this.#listener = listener;
    over.addEventListener("abort", () => this.ignoreSound());
  }

  /** Whether the person is speaking, or may be. */
  get isBusy(): boolean {
    return this.partial !== "" || this.#timer !== undefined;
  }

  /** Whether `partial` is enough to give up a reply for. */
  get isSure(): boolean {
    const { partial } = this;
    return HALT.test(partial) || (wordsOf(partial).length > 1 && !STOCK.test(partial));
  }

  /** Whether `partial` will be final unless the speech goes on. */
  get isPaused(): boolean {
    return this.#paused === this.#text;
  }

  /** Takes the news that the source has given this much audio. */
  reach(seconds: number): void {
    const count = this.#chunks.push({ seconds, at: performance.now() });
    if (count > 2 * CHUNKS_KEPT) this.#chunks.splice(0, CHUNKS_KEPT);
  }

  start(): void {
    this.#starts.push(performance.now());
    this.#expectWords(WORDLESS_MS);
    this.#listener.changed();
  }

  pause({ text }: Update): void {
    this.#paused = text;
    this.#listener.changed();
  }

  take(update: Update): void {
    const { text, isFinal } = update;
    const [reported, lengthMs] = [this.#starts[0], 1000 * (update.end - update.start) || 0];
    // Faint sound is reported only once it has given words.
    const began = text && reported !== undefined ? this.#timeOf(update.start) : Infinity;
    const start = Math.min(began + REPORTED_MS, reported ?? performance.now() - lengthMs);
    const said = inEarshot(this.#said, start);
    const own = said.length > 0 ? withoutEcho({ text, isFinal, start, lengthMs }, said) : text;
    const words = hasWords(own) ? own.trim() : "";
    if (own || !text || this.#isShown) {
      const isAsHeard = said.length === 0 || (isFinal && own === text);
      this.#listener.heard(isAsHeard ? update : reworded(update, own));
      this.#isShown = !isFinal;
    }
    this.partial = isFinal ? "" : words;
    this.#text = text;
    if (isFinal) {
      this.#paused = undefined;
      this.#starts.shift();
      if (this.#starts.length > 0) this.#expectWords(WORDLESS_MS);
      else if (update.end - update.start >= PART_SECONDS) this.#expectWords(NEXT_PART_MS);
      else this.ignoreSound();
      if (words) this.#listener.asked(words, this.#timeOf(update.end));
    }
    this.#listener.changed();
  }

  /** Stops waiting for a sound that has given no words. */
  ignoreSound(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  close(): void {
    this.partial = "";
    this.ignoreSound();
  }

  #expectWords(ms: number): void {
    this.ignoreSound();
    if (this.#over.aborted) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#listener.changed();
    }, ms);
  }

  /** When the source gave this second of its audio, by the page's clock. */
  #timeOf(second: number): number {
    return this.#chunks.find(({ seconds }) => seconds >= second)?.at ?? performance.now();
  }
}

/** Any word of a partial may yet turn out to be echo, so none is stable. */
function reworded({ id, start, end, isFinal }: Update, text: string): Update {
  return { id, text, start, end, stable: isFinal ? text : "", isFinal };
}
