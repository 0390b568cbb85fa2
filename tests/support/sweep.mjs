// A rising tone, whose pitch tells which second of the original a piece of audio is.

const [START_HZ, HZ_A_SECOND] = [300, 100];
export const SWEEP_SECONDS = 20;
export const BLOCK_SECONDS = 0.05;
/** As an ffmpeg source. */
export const SWEEP = `aevalsrc=0.4*sin(2*PI*t*(${START_HZ}+${HZ_A_SECOND / 2}*t)):s=22050:d=${SWEEP_SECONDS}`;

/** For each block of `samples`, the second of the sweep that it holds, or null if it is not the sweep. */
export function originalTimes(samples, sampleRate) {
  const count = Math.floor(samples.length / sampleRate / BLOCK_SECONDS);
  const frameOf = (block) => Math.round(block * BLOCK_SECONDS * sampleRate);
  return Array.from({ length: count }, (_, index) => {
    const block = samples.subarray(frameOf(index), frameOf(index + 1));
    const rises = [];
    for (let at = 1; at < block.length; at++) {
      const [before, after] = [block[at - 1], block[at]];
      if (before < 0 && after >= 0) rises.push(at - after / (after - before));
    }
    const period = (rises.at(-1) - rises[0]) / (rises.length - 1);
    const isSteady = rises.slice(1).every((at, i) => Math.abs(at - rises[i] - period) < period / 8);
    const power = block.reduce((sum, sample) => sum + sample * sample, 0) / block.length;
    const isSweep = rises.length > 10 && isSteady && Math.abs(power / 0.08 - 1) < 0.4;
    return isSweep ? (sampleRate / period - START_HZ) / HZ_A_SECOND : null;
  });
}
