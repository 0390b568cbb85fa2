/** What a page can tell the recognizer to expect. */

import { IndexedList } from "./results.js";

export class SpeechRecognitionPhrase {
  readonly phrase: string;
  /** From 0 to 10. A phrase is favoured if this is above 0, and all such phrases alike. */
  readonly boost: number;

  constructor(phrase: string, boost = 1) {
    this.phrase = String(phrase);
    this.boost = Number(boost);
    if (!Number.isFinite(this.boost)) throw new TypeError("`boost` must be a finite number.");
    if (this.boost < 0 || this.boost > 10) {
      throw new DOMException(`\`boost\` must be from 0 to 10, not ${boost}.`, "SyntaxError");
    }
    Object.freeze(this);
  }
}

/** An array that takes only phrases. The browser's own will do too. */
export function phraseList(): SpeechRecognitionPhrase[] {
  return new Proxy([], {
    set(list, key, value) {
      const isPhrase = typeof value?.phrase === "string" && typeof value.boost === "number";
      if (key === "length" || isPhrase) return Reflect.set(list, key, value);
      throw new TypeError("Each of `phrases` must be a `new SpeechRecognitionPhrase(text)`.");
    },
  });
}

export function vocabularyOf(phrases: SpeechRecognitionPhrase[]): string[] | undefined {
  const favoured = phrases.filter(({ phrase, boost }) => boost > 0 && phrase.trim());
  return favoured.length > 0 ? [...new Set(favoured.map(({ phrase }) => phrase))] : undefined;
}

/** The specification keeps grammars for old pages, and gives them no effect. */
export class SpeechGrammarList extends IndexedList<{ src: string; weight: number }> {
  addFromUri(src: string, weight = 1): void {
    Object.assign(this, { [this.length]: { src, weight } });
    Object.defineProperty(this, "length", { value: this.length + 1 });
  }

  /** Chrome's spelling. */
  addFromURI(src: string, weight?: number): void {
    this.addFromUri(src, weight);
  }

  addFromString(grammar: string, weight?: number): void {
    this.addFromUri(`data:application/xml,${encodeURIComponent(grammar)}`, weight);
  }
}
