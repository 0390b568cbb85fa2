// Checks the kernels on Dawn's adapter, with one set of features. It prints a line of JSON.
//
//   node kernels.mjs '{ "features": [], "tiles": [], "checks": "regex", "seeds": [0, 40], "layers": [], "times": 100 }'

import { describeAdapter, loadModule, useFeatures } from "./dawn.mjs";

const { features, tiles, checks = "", seeds, layers = [], times } = JSON.parse(process.argv[2]);
const [adapter, errors] = [await describeAdapter(), {}];
useFeatures(features);
const { Probe } = await loadModule("probe");
const probe = await Probe.webgpu();

for (const [index, tile] of tiles.entries()) {
  probe.useTile(tile);
  // Only the matmul differs between tiles.
  const names = Probe.checks().filter(
    (name) => name.match(checks) && (index === 0 || /linear/.test(name)),
  );
  for (const name of names) errors[`${name}, ${tile}`] = await probe.check(name, ...seeds);
  for (const { name, sizes, dtype } of layers.filter(({ sizes }) => index === 0 || sizes[0] > 16)) {
    errors[`${name}, ${dtype}, ${tile}`] = await probe.layer(Uint32Array.from(sizes), dtype, times);
  }
}
console.log(JSON.stringify({ adapter, errors }));
process.exit();
