// A recording's peaks, as the bars that the player draws.

const BARS = 400;
export const PEAKS_A_SECOND = 10;

/** The mean peak under each bar, over `seconds`. Audio that was not read is flat. */
export function outline(peaks: number[], seconds: number): number[] {
  const count = Math.ceil(seconds * PEAKS_A_SECOND);
  const length = Math.min(BARS, count);
  const edge = (bar: number): number => Math.floor((bar * count) / length);
  return Array.from({ length }, (_, bar) => {
    const sum = peaks.slice(edge(bar), edge(bar + 1)).reduce((sum, peak) => sum + peak, 0);
    return Number((sum / (edge(bar + 1) - edge(bar))).toPrecision(2));
  });
}

/** Peaks up to the second `until`, from the bars that `outline` made of `seconds`. */
export function peaksOf(bars: number[] | undefined, seconds: number, until: number): number[] {
  const barsAPeak = (bars?.length ?? 0) / Math.ceil(seconds * PEAKS_A_SECOND);
  const length = Math.round(until * PEAKS_A_SECOND);
  return Array.from({ length }, (_, at) => bars?.[Math.floor((at + 0.5) * barsAPeak)] ?? 0);
}
