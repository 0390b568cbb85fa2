/** What the page and the worklet share. */

/** About how long sound takes from a device. A control is for the sound of its moment, so it waits as long. */
export const CAPTURE_DELAY_MS = 60;

export type Control = "flush" | "pause" | "resume";

/** A chunk's loudness and length. */
export interface Level {
  rms: number;
  seconds: number;
}

export function rootMeanSquare(samples: Float32Array): number {
  return Math.sqrt(samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length);
}
