const CJK = String.raw`[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}]`;
/** Marks that are never part of a word or a number. */
const ANYWHERE = /[¿¡"“”„«»「」『』。、！？；؛؟।॥…—]|(?<!\d)[，،]|[，،](?!\d)|\.{2,}|^\s*[-–] /gu;
/** Before a letter or a digit these are part of a word, as in 3.5, 9:30 and example.com. */
const AT_WORD_END = new RegExp(String.raw`[.,!?;:]+(?=[)\]'’]*(?:\s|$|${CJK}))`, "gu");
const SPACE_IN_CJK = new RegExp(`(?<=${CJK}) (?=${CJK})`, "gu");
/** What comes before the last dot of "U.S." or "p.m.". */
const INITIALS = /(?:^|\P{L})\p{L}\.\p{L}$/u;

/** The words of `text`, less the punctuation that a model adds and nobody says. */
export function withoutPunctuation(text: string, language = ""): string {
  function keepDot(marks: string, at: number, all: string): string {
    const before = all.slice(Math.max(0, at - 4), at);
    // Many languages write an ordinal as German does: "am 3. Mai".
    const mayBeOrdinal = /\d$/.test(before) && all.slice(at + 1).trim() && !/^en\b/i.test(language);
    return marks[0] === "." && (mayBeOrdinal || INITIALS.test(before)) ? "." : "";
  }
  const words = text.replace(ANYWHERE, " ").replace(AT_WORD_END, keepDot);
  return words.replace(/\s+/g, " ").replace(SPACE_IN_CJK, "").trim();
}
