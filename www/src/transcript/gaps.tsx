// The stretches of a recording that have no text. They take one line until they are opened.

import type { VNode } from "preact";
import type { Gap } from "sotto";
import type { Playback } from "../editor/playback";
import { clock } from "../ui/format";

const REASONS: Record<Gap["reason"], { label: string; clause: string }> = {
  damaged: { label: "damaged audio", clause: "the file is damaged" },
  unintelligible: { label: "unclear speech", clause: "the speech could not be made out" },
};

/** Rounded outwards, so that a short one does not end where it starts. */
const rangeOf = ({ start, end }: Gap): string => `${clock(start)} to ${clock(Math.ceil(end))}`;

/** One sentence for each reason, damage first. */
export function describeGaps(gaps: Gap[]): string {
  const sentences = Object.entries(REASONS).flatMap(([reason, { clause }]) => {
    const [first, ...others] = gaps.filter((gap) => gap.reason === reason);
    if (!first) return [];
    const where = others.length > 0 ? `in ${others.length + 1} places` : `from ${rangeOf(first)}`;
    return [`No text ${where}, where ${clause}.`];
  });
  return sentences.join(" ");
}

/** Among the lines. */
export function GapLine({ gap }: { gap: Gap }): VNode {
  return (
    <div class="gap faint">
      <span class="time">{clock(gap.start)}</span>
      <span>
        {REASONS[gap.reason].label}, until {clock(Math.ceil(gap.end))}
      </span>
    </div>
  );
}

export function Gaps({ gaps = [], playback }: { gaps?: Gap[]; playback?: Playback }): VNode | null {
  if (gaps.length === 0) return null;
  function play({ start }: Gap): void {
    playback?.seek(start);
    playback?.play();
  }
  return (
    <details class="gaps faint">
      <summary>{describeGaps(gaps)}</summary>
      <ul aria-label="Stretches with no text">
        {gaps.map((gap) => (
          <li key={`${gap.reason} ${gap.start}`}>
            {playback ? (
              <button type="button" class="time" onClick={() => play(gap)}>
                <span class="unseen">Play </span>
                {rangeOf(gap)}
              </button>
            ) : (
              <span class="time">{rangeOf(gap)}</span>
            )}{" "}
            {REASONS[gap.reason].label}
          </li>
        ))}
      </ul>
    </details>
  );
}
