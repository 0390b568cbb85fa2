import type { Gap, Segment, Transcript } from "./types.js";

/** A character of a script that is written without spaces, or its punctuation. */
export const UNSPACED =
  /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{sc=Tibt}！-～]/u;
/** Thai and its neighbours put a space between phrases, which Chinese and Japanese do not. */
const CJK = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}！-～]/u;

/** `text`, with the space that it needs after `before`. */
export function following(before: string | undefined, text: string): string {
  const isJoined = !before || !text || (CJK.test(before.slice(-1)) && CJK.test(text.charAt(0)));
  return isJoined ? text : ` ${text}`;
}

/** Gathers a run's segments. */
export class TranscriptBuilder {
  duration = 0;
  /** The language to report if there is no speech. */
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

  /** Those of one reason come in order. One that goes on from the last is joined to it. */
  addGap(gap: Gap): void {
    const last = this.#gaps.findLast(({ reason }) => reason === gap.reason);
    if (last && gap.start <= last.end) last.end = Math.max(last.end, gap.end);
    else this.#gaps.push(gap);
    this.duration = Math.max(this.duration, gap.end);
  }

  /**
   * Sets the duration to that of the audio, with any that was lost at its end. Resampling rounds
   * the length, so the last segment may end a fraction of a sample after `seconds`.
   */
  end(seconds: number): void {
    const spans = [this.#segments.at(-1), ...this.#gaps];
    this.duration = spans.reduce((last, span) => Math.max(last, span?.end ?? 0), seconds);
  }

  build(): Transcript {
    const segments = this.#segments;
    const [most] = [...this.#spoken].sort(([, a], [, b]) => b - a);
    const spaced = segments.map(({ text }, index) => following(segments[index - 1]?.text, text));
    const language = most?.[0] ?? this.language ?? "und";
    const gaps = this.#gaps.toSorted((a, b) => a.start - b.start);
    return { text: spaced.join(""), language, duration: this.duration, segments, gaps };
  }
}
