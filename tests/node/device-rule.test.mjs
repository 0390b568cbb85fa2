// Which device and tile a model gets. The profiles are estimates from the makers' figures, not measurements.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { buildSync } from "esbuild";
import { root } from "../../scripts/lib/paths.mjs";

const entryPoints = [join(root, "pkg/src/worker/device/rule.ts")];
const [{ text }] = buildSync({ entryPoints, format: "esm", write: false }).outputFiles;
const { chooseDevice, chooseTile } = await import(
  `data:text/javascript,${encodeURIComponent(text)}`
);

const gpu = (launchMicroseconds, readMs, gigabytesPerSecond, gops) => ({
  launchMicroseconds,
  readMs,
  gigabytesPerSecond,
  gops,
});
const DISCRETE = gpu(6, 1, 350, { tall: 6000, short: 5000, packed: 12_000 });
const DEVICES = {
  m2: [
    { gops: 110, gigabytesPerSecond: 25 },
    gpu(12, 1.5, 70, { tall: 1400, short: 1200, packed: 700 }),
    4,
  ],
  "m2, not isolated": [
    { gops: 110, gigabytesPerSecond: 25 },
    gpu(12, 1.5, 70, { tall: 1400, short: 1200 }),
    1,
  ],
  "iris xe": [
    { gops: 70, gigabytesPerSecond: 12 },
    gpu(30, 3, 40, { tall: 550, short: 500, packed: 1100 }),
    4,
  ],
  phone: [
    { gops: 35, gigabytesPerSecond: 8 },
    gpu(90, 8, 15, { tall: 70, short: 90, packed: 80 }),
    4,
  ],
  discrete: [{ gops: 80, gigabytesPerSecond: 14 }, DISCRETE, 8],
  firefox: [{ gops: 80, gigabytesPerSecond: 14 }, { ...DISCRETE, readMs: 100 }, 8],
};

const model = (isSmall, multiplications, streamedBytes, launches, reads, mostReads) => ({
  dtype: "q8",
  isSmall,
  workload: { multiplications, streamedBytes, launches, reads, mostReads },
});
const MODELS = {
  tiny: model(true, 3.6e9, 0.75e9, 832, 4, 4),
  turbo: model(false, 1.15e12, 3.9e9, 1056, 4, 4),
  "135M": model(true, 21e9, 9.1e9, 9610, 2, 60),
  "1B": model(false, 195e9, 83e9, 5270, 2, 60),
};

const onGpu = (profiles) =>
  Object.keys(MODELS).filter((name) => chooseDevice(MODELS[name], ...profiles).device === "webgpu");

for (const [name, expected] of Object.entries({
  m2: ["turbo", "1B"],
  "m2, not isolated": ["tiny", "turbo", "135M", "1B"],
  "iris xe": ["turbo", "1B"],
  phone: [],
  discrete: ["tiny", "turbo", "135M", "1B"],
  firefox: ["turbo"],
})) {
  test(`${name}: the GPU gets ${expected.join(", ") || "nothing"}`, () => {
    assert.deepEqual(onGpu(DEVICES[name]), expected);
  });
}

test("with a profile missing, only large models get the GPU", () => {
  const [cpu, gpu] = DEVICES.discrete;
  for (const profiles of [
    [undefined, undefined],
    [cpu, undefined],
    [undefined, gpu],
  ]) {
    assert.deepEqual(onGpu([...profiles, 8]), ["turbo", "1B"]);
  }
});

test("a GPU that is a little faster does not win", () => {
  const cpu = { gops: 100, gigabytesPerSecond: 10 };
  const faster = (times) => onGpu([cpu, gpu(0, 0, 10 * times, { tall: 100 * times }), 1]).length;
  assert.deepEqual([faster(1.2), faster(1.4)], [0, 4]);
});

test("the tile is the fastest that suits the weights", () => {
  const tiles = (dtype) =>
    ["m2", "iris xe", "phone"].map((name) => chooseTile(DEVICES[name][1], dtype));
  assert.deepEqual(tiles("q4"), ["tall", "packed", "short"]);
  assert.deepEqual(tiles("f16"), ["tall", "tall", "short"]);
  assert.equal(chooseTile(undefined, "q8"), "tall");
});

test("the reason gives the figures", () => {
  const { reason } = chooseDevice(MODELS["135M"], ...DEVICES.firefox);
  assert.match(
    reason,
    /12000 GOP\/s with packed tiles, 350 GB\/s, 6 µs a launch and 100 ms a read-back/,
  );
  assert.match(reason, /530 GOP\/s and 42 GB\/s on 8 threads/);
});
