// Lines as running text. Chinese and Japanese have no space between them.

/** A character class of those scripts, with their punctuation. */
export const CJK = "\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}！-～";
const [ENDS_IN_CJK, STARTS_WITH_CJK] = [RegExp(`[${CJK}]$`, "u"), RegExp(`^[${CJK}]`, "u")];

/** `starts` has the place of each line in `text`. */
export function joined(lines: { text: string }[]): { text: string; starts: number[] } {
  let [text, before] = ["", ""];
  const starts = lines.map(({ text: line }) => {
    const isUnspaced = ENDS_IN_CJK.test(before.slice(-2)) && STARTS_WITH_CJK.test(line);
    if (line && before && !isUnspaced) text += " ";
    const start = text.length;
    text += line;
    before = line || before;
    return start;
  });
  return { text, starts };
}
