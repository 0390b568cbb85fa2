import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { clock } from "../ui/format";
import { Icon } from "../ui/icon";
import type { Playback } from "./playback";

const SPEEDS = [0.75, 1, 1.25, 1.5, 2];
const HEIGHT = 100;

interface Props {
  playback: Playback;
  duration: number;
  waveform: number[] | undefined;
}

export function Player({ playback, duration, waveform = [0] }: Props): VNode {
  const shape = useMemo(() => outline(waveform), [waveform]);
  const tenths = useComputed(() => Math.floor(10 * playback.time.value));
  const [time, isPlaying] = [tenths.value / 10, playback.isPlaying.value];
  const drawn = (
    <svg viewBox={`0 0 ${waveform.length} ${HEIGHT}`} preserveAspectRatio="none" aria-hidden="true">
      <path d={shape} />
    </svg>
  );
  return (
    <div class="player">
      <button
        type="button"
        class="primary round"
        aria-label={isPlaying ? "Pause" : "Play"}
        onClick={() => playback.toggle()}
      >
        <Icon name={isPlaying ? "pause" : "play"} />
      </button>
      <div class="waveform" style={{ "--played": `${(100 * time) / duration || 0}%` }}>
        {drawn}
        <div class="played">{drawn}</div>
        <input
          type="range"
          aria-label="Position"
          aria-valuetext={`${clock(time)} of ${clock(duration)}`}
          max={duration}
          step="any"
          value={time}
          onInput={(event) => playback.seek(event.currentTarget.valueAsNumber)}
        />
      </div>
      <div class="position">
        <p class="time">
          {clock(time)} / {clock(duration)}
        </p>
        <select
          aria-label="Speed"
          value={playback.speed.value}
          onChange={(e) => (playback.speed.value = Number(e.currentTarget.value))}
        >
          {SPEEDS.map((speed) => (
            <option key={speed} value={speed}>
              {speed}×
            </option>
          ))}
        </select>
      </div>
    </div>
  );
}

/** A bar of each height, against the highest, about the middle line. */
function outline(heights: number[]): string {
  const highest = Math.max(...heights) || 1;
  const bar = (peak: number, at: number): string => {
    const height = Math.max(3, Math.round((peak / highest) * HEIGHT));
    return `M${at} ${(HEIGHT - height) / 2}h1v${height}h-1z`;
  };
  return heights.map(bar).join("");
}
