/** The calls of `speak`: one at a time, with a record of what was in the air when. */

import { Deferred } from "../deferred.js";
import type { Speak } from "./types.js";

/** A voice that has been told to stop is waited for this long, and no longer. */
const STOPPING_MS = 1000;
/** More than fit in the longest utterance. */
const SENTENCES_KEPT = 50;

/** Times are by `performance.now()`. `end` is infinite while the sentence is being said. */
export interface Said {
  text: string;
  start: number;
  end: number;
  /** It was said to its end. */
  isWhole: boolean;
}

export class Speaker {
  /** The latest sentences, oldest first. */
  readonly said: Said[] = [];
  /** Resolves when the next sentence may begin. */
  silent: Promise<void> = Promise.resolve();
  readonly #speak: Speak;

  constructor(speak: Speak) {
    this.#speak = speak;
  }

  async say(text: string, signal: AbortSignal): Promise<void> {
    const [speak, silent] = [this.#speak, new Deferred()];
    const said: Said = { text, start: performance.now(), end: Infinity, isWhole: false };
    if (this.said.push(said) > SENTENCES_KEPT) this.said.shift();
    this.silent = silent.promise;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const end = (): void => {
      said.end = Math.min(said.end, performance.now());
      silent.resolve();
    };
    const giveUp = (): void => {
      timer = setTimeout(end, STOPPING_MS);
    };
    signal.addEventListener("abort", giveUp);
    try {
      await speak(text, signal);
      said.isWhole = !signal.aborted;
    } finally {
      signal.removeEventListener("abort", giveUp);
      clearTimeout(timer);
      end();
    }
  }
}
