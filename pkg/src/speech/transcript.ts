import type { Gap, Segment, Transcript } from "./types.js";

/** A character of a script that is written without spaces, or its punctuation. */
export const UNSPACED =
  /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{sc=Tibt}！-～]/u;
/** Thai and its neighbours put a space between phrases, which Chinese and Japanese do not. */
const CJK = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}！-～]/u;

/** Gathers a run's segments. */
export class TranscriptBuilder {
  duration = 0;
  /** The language to report if nothing is heard. */
  language: string | undefined;
  readonly #segments: Segment[] = [];
  readonly #gaps: Gap[] = [];
  readonly #spoken = new Map<string, number>();

  add(segment: Segment, language: string | undefined): void {
    if (!segment.text) return;
    this.#segments.push(segment);
    this.duration = Math.max(this.duration, segment.end);
    if (language) {
      this.#spoken.set(language, (this.#spoken.get(language) ?? 0) + segment.end - segment.start);
    }
  }

  /** Gaps come in order. One that goes on from the last is joined to it. */
  addGap(gap: Gap): void {
    const last = this.#gaps.at(-1);
    if (last?.reason === gap.reason && gap.start <= last.end)
      last.end = Math.max(last.end, gap.end);
    else this.#gaps.push(gap);
    this.duration = Math.max(this.duration, gap.end);
  }

  build(): Transcript {
    const segments = this.#segments;
    const [most] = [...this.#spoken].sort(([, a], [, b]) => b - a);
    const spaced = segments.map(({ text }, index) => {
      const before = segments[index - 1]?.text;
      const joined = !before || (CJK.test(before.slice(-1)) && CJK.test(text.charAt(0)));
      return joined ? text : ` ${text}`;
    });
    const language = most?.[0] ?? this.language ?? "und";
    return { text: spaced.join(""), language, duration: this.duration, segments, gaps: this.#gaps };
  }
}
