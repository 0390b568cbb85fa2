/** Marks that are never part of a word. */
const ANYWHERE = /[¿¡"“”„«»「」『』。、，！？；،؛؟।॥…]|\.{2,}/gu;
/** Before a letter or a digit these are part of a word, as in 3.5, 9:30 and example.com. */
const AT_WORD_END = /[.,!?;:]+(?=[)\]'’]*(?:\s|$|[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]))/gu;
/** What comes before the last dot of "U.S." or "p.m.". */
const INITIALS = /(?:^|\P{L})\p{L}\.\p{L}$/u;
const DASH = /(?<=^|\s)[-–—]+(?=\s|$)|—/gu;
const SPACE_IN_CJK =
  /(?<=[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}]) (?=[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}])/gu;

/** The words of `text`, less the punctuation that a model adds and nobody says. */
export function withoutPunctuation(text: string): string {
  return text
    .replace(ANYWHERE, " ")
    .replace(AT_WORD_END, (marks, at: number, all: string) =>
      marks[0] === "." && INITIALS.test(all.slice(Math.max(0, at - 4), at)) ? "." : "",
    )
    .replace(DASH, (dash, at: number, all: string) =>
      // Between numbers it is a minus or a range.
      /\d\s?$/.test(all.slice(0, at)) && /^\s?\d/.test(all.slice(at + dash.length)) ? dash : " ",
    )
    .replace(/\s+/g, " ")
    .replace(SPACE_IN_CJK, "")
    .trim();
}
