import { withoutPunctuation } from "../speech/punctuation.js";
import { following } from "../speech/transcript.js";
import type { Update } from "../speech/types.js";
import { SpeechRecognitionEvent } from "./events.js";
import type { Settings } from "./session.js";

/** A WebIDL interface with an indexed getter. */
export class IndexedList<Item> {
  readonly [index: number]: Item;
  declare readonly length: number;

  constructor(items: readonly Item[] = []) {
    Object.assign(this, items);
    Object.defineProperty(this, "length", { value: items.length, configurable: true });
  }

  /** `null` past the end, which the DOM's own types leave out too. */
  item(index: number): Item {
    return (this[index >>> 0] ?? null) as Item;
  }

  [Symbol.iterator](): ReturnType<Item[]["values"]> {
    return Array.prototype.values.call(this);
  }
}

export class SpeechRecognitionAlternative {
  constructor(
    readonly transcript: string,
    /** The mean probability of its words. */
    readonly confidence: number,
  ) {}
}

export class SpeechRecognitionResult extends IndexedList<SpeechRecognitionAlternative> {
  readonly isFinal: boolean;

  constructor(alternative: SpeechRecognitionAlternative, isFinal: boolean) {
    super([Object.freeze(alternative)]);
    this.isFinal = isFinal;
    Object.freeze(this);
  }
}

export class SpeechRecognitionResultList extends IndexedList<SpeechRecognitionResult> {}

/** Turns a session's updates into its `result` and `nomatch` events. */
export class Results {
  readonly #finals: SpeechRecognitionResult[] = [];
  /** The text of the interim result that was last given, while it stands. */
  #interim: string | undefined;
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  get finalCount(): number {
    return this.#finals.length;
  }

  take({ text, words = [], isFinal }: Update): SpeechRecognitionEvent[] {
    const { interimResults, unspokenPunctuation, language } = this.#settings;
    const spoken = unspokenPunctuation ? text : withoutPunctuation(text, language);
    const transcript = following(this.#finals.at(-1)?.item(0).transcript, spoken);
    const sum = words.reduce((sum, { probability }) => sum + probability, 0);
    const alternative = new SpeechRecognitionAlternative(transcript, sum / (words.length || 1));
    const events: SpeechRecognitionEvent[] = [];
    if (!transcript) {
      if (this.#interim) events.push(this.#event("result"));
      this.#interim = undefined;
      return events;
    }
    // react-speech-recognition drops a final as a duplicate unless an interim result came before it.
    if (interimResults && (isFinal ? !this.#interim : this.#interim !== transcript)) {
      events.push(this.#event("result", new SpeechRecognitionResult(alternative, false)));
      this.#interim = transcript;
    }
    if (isFinal) {
      const result = new SpeechRecognitionResult(alternative, true);
      events.push(this.#event("result", result));
      this.#finals.push(result);
      this.#interim = undefined;
    }
    return events;
  }

  noMatch(): SpeechRecognitionEvent {
    return this.#event("nomatch");
  }

  #event(type: string, ...changed: SpeechRecognitionResult[]): SpeechRecognitionEvent {
    const results = new SpeechRecognitionResultList([...this.#finals, ...changed]);
    return new SpeechRecognitionEvent(type, { resultIndex: this.#finals.length, results });
  }
}
