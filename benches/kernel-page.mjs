// The part of the kernel benchmark that runs in the browser, in workers.

import init, * as bench from "/bench/bench.js";

/** Long enough for the clock or a read-back, and short enough for many rounds. */
const SAMPLE_MS = { cpu: 40, gpu: 250 };

/** @typedef {[name: string, ...args: unknown[]]} Recipe An export of crates/bench. */

/** @type {(made: { run(times: number): void }, times: number) => Promise<number>} */
async function time(made, times) {
  const start = performance.now();
  made.run(times);
  await bench.finish();
  return (performance.now() - start) / times;
}

/**
 * The cases take turns. A recipe that makes several gives its fastest.
 * @param {{ recipes: Recipe[], rounds: number }} request
 * @returns {Promise<number[]>} The least time of one run of each, in milliseconds.
 */
async function measure({ recipes, rounds }) {
  await init();
  if (bench.isOnGpu()) (await import("/webgpu.js")).askForSubgroups();
  await bench.open();
  const cases = recipes.flatMap(([name, ...args], index) =>
    [bench[name](...args)].flat().map((made) => ({ made, index, times: 1 })),
  );
  const least = recipes.map(() => Number.POSITIVE_INFINITY);
  for (let round = 0; round < rounds; round++) {
    for (const one of cases) {
      const ms = await time(one.made, one.times);
      // The first round only compiles, and finds how many runs fill a sample.
      if (round > 0) least[one.index] = Math.min(least[one.index], ms);
      one.times = Math.ceil(SAMPLE_MS[bench.isOnGpu() ? "gpu" : "cpu"] / Math.max(ms, 0.005));
    }
  }
  return least;
}

self.onmessage = ({ data }) => measure(data).then(self.postMessage, reportError);
