// Runs in the page: recordings that are put together from synthesised speech and seeded noise.

const RATE = 16_000;

export function join(...parts) {
  const all = new Float32Array(parts.reduce((sum, { length }) => sum + length, 0));
  parts.reduce((at, part) => {
    all.set(part, at);
    return at + part.length;
  }, 0);
  return all;
}

export const pause = (seconds) => new Float32Array(Math.round(RATE * seconds));

export const gain = (samples, decibels) => samples.map((sample) => sample * 10 ** (decibels / 20));

/** `over` is as long as `samples`, or longer. */
export const mix = (samples, over) => samples.map((sample, at) => sample + over[at]);

/** Without the silence at its ends. */
export function trim(samples) {
  const isLoud = (sample) => Math.abs(sample) > 0.01;
  return samples.slice(samples.findIndex(isLoud), samples.findLastIndex(isLoud));
}

function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/** White noise from -1 to 1. */
export function hiss(seconds, seed = 1) {
  const random = seeded(seed);
  return pause(seconds).map(() => 2 * random() - 1);
}

export const bang = () => hiss(0.3).map((sample, at) => sample * Math.exp(-at / 800));

const ring = (hertz, at, decay) =>
  Math.sin((2 * Math.PI * hertz * at) / RATE) * Math.exp(-at / decay);

/** Plucked chords, three a second. */
export function music(seconds) {
  const [random, beat] = [seeded(2), RATE / 3];
  const roots = Array.from(
    { length: 3 * seconds + 1 },
    () => 196 * 2 ** (Math.floor(12 * random()) / 12),
  );
  return pause(seconds).map((_, at) => {
    const root = roots[Math.floor(at / beat)];
    return (
      [1, 1.25, 1.5, 2, 3].reduce((sum, ratio) => sum + ring(root * ratio, at % beat, 3000), 0) / 6
    );
  });
}

/** A running tap, with a plate or a pan struck every second or two. */
export function kitchen(seconds) {
  const [samples, random] = [gain(hiss(seconds), -40), seeded(3)];
  for (let start = 0; start < samples.length; start += Math.floor(RATE * (1 + random()))) {
    const [hertz, knock] = [300 + 2500 * random(), hiss(0.4, start)];
    for (let at = 0; at < knock.length && start + at < samples.length; at++) {
      samples[start + at] +=
        0.2 *
        (ring(hertz, at, 1500) + ring(2.3 * hertz, at, 900) + knock[at] * Math.exp(-at / 200));
    }
  }
  return samples;
}
