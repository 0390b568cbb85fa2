// A recording's peaks, as the bars that the player draws.

const BARS = 400;
export const PEAKS_A_SECOND = 10;

/** The mean peak under each bar, against the highest. Audio that was not read is flat. */
export function outline(peaks: number[], seconds: number): number[] {
  const count = Math.max(peaks.length, Math.floor(seconds * PEAKS_A_SECOND));
  const length = Math.min(BARS, count);
  const edge = (bar: number): number => Math.floor((bar * count) / length);
  const bars = Array.from({ length }, (_, bar) => {
    const under = peaks.slice(edge(bar), edge(bar + 1));
    return under.reduce((sum, peak) => sum + peak / under.length, 0);
  });
  const highest = Math.max(...bars) || 1;
  return bars.map((bar) => Math.round((100 * bar) / highest) / 100);
}
