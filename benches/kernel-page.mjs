// The part of the kernel benchmark that runs in the browser, in workers.

import init, * as bench from "/bench/bench.js";

/** Long enough for the clock, and short enough for many rounds. */
const SAMPLE_MS = 40;

/** @typedef {[name: string, ...args: unknown[]]} Recipe An export of crates/bench. */

/** @type {(made: { run(times: number): void }, times: number) => number} */
function time(made, times) {
  const start = performance.now();
  made.run(times);
  return (performance.now() - start) / times;
}

/**
 * The cases take turns. A recipe that makes several gives its fastest.
 * @param {{ recipes: Recipe[], rounds: number }} request
 * @returns {Promise<number[]>} The least time of one run of each, in milliseconds.
 */
async function measure({ recipes, rounds }) {
  await init();
  const cases = recipes.flatMap(([name, ...args], index) =>
    [bench[name](...args)].flat().map((made) => ({ made, index, times: 1 })),
  );
  const least = recipes.map(() => Number.POSITIVE_INFINITY);
  for (let round = 0; round < rounds; round++) {
    for (const one of cases) {
      const ms = time(one.made, one.times);
      // The first round only finds how many runs fill a sample.
      if (round > 0) least[one.index] = Math.min(least[one.index], ms);
      one.times = Math.ceil(SAMPLE_MS / Math.max(ms, 0.005));
    }
  }
  return least;
}

self.onmessage = ({ data }) => measure(data).then(self.postMessage, reportError);
