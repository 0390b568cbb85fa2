// The GPU check. `npm run pack-gpu-check` packs it, and docs/webgpu.md says how to run it.
//
//   ./run [--rehearse] [kernels|times|models]...

import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { checkKernels } from "./children.mjs";
import { describeAdapter, useFeatures } from "./dawn.mjs";
import { timeKernels, timeModels } from "./times.mjs";

/** Rows, keys, heads of keys, heads of queries for each, a head's width, the MLP's, and the vocabulary. */
const LAYERS = [
  ["SmolLM2-135M, a token", [1, 1500, 3, 3, 64, 1536, 49_152], ["f32", "f16", "q8", "q4"]],
  ["SmolLM2-135M, a draft", [5, 1500, 3, 3, 64, 1536, 2048], ["f16", "q8"]],
  ["SmolLM2-135M, a prompt", [256, 1500, 3, 3, 64, 1536, 2048], ["f32", "f16", "q8", "q4"]],
  ["large-v3-turbo, a token", [1, 1500, 20, 1, 64, 2560, 51_866], ["q8"]],
  ["large-v3-turbo, 5 s", [284, 1500, 20, 1, 64, 2560, 2048], ["q8"]],
  ["1B, a token", [1, 2048, 8, 4, 64, 8192, 2048], ["q8"]],
];
const REHEARSED = [
  ["a token", [1, 300, 2, 3, 64, 96, 3000], ["q8"]],
  ["a prompt", [70, 300, 2, 3, 64, 96, 3000], ["q8"]],
];

const { values, positionals } = parseArgs({
  options: { rehearse: { type: "boolean" } },
  allowPositionals: true,
});
const adapter = await describeAdapter();
if (!adapter || (adapter.isSoftware && !values.rehearse)) {
  console.error(
    adapter
      ? `${adapter.name} is a software adapter. Only --rehearse runs on one.`
      : "Dawn finds no adapter. Name the Vulkan driver in VK_DRIVER_FILES.",
  );
  process.exit(2);
}
console.log(
  adapter,
  values.rehearse ? "\nThis is a rehearsal at small sizes. Its times mean nothing." : "",
);

const PARTS = {
  async kernels() {
    const layers = (values.rehearse ? REHEARSED : LAYERS).flatMap(([name, sizes, dtypes]) =>
      dtypes.map((dtype) => ({ name, sizes, dtype })),
    );
    const sets = adapter.features.reduce(
      (all, one) => all.flatMap((set) => [set, [...set, one]]),
      [[]],
    );
    const results = {};
    async function drain() {
      while (sets.length > 0) {
        const features = sets.pop();
        const tiles = features.includes("packed-dot") ? ["packed"] : ["tall", "short"];
        const plan = {
          features,
          tiles,
          layers,
          times: 100,
          seeds: [0, 20],
          checks: values.rehearse ? "^norm$" : "",
        };
        const name = features.join(", ") || "no features";
        results[name] = await checkKernels(plan).then(
          ({ errors }) => `${Object.keys(errors).length} checks pass`,
          ({ stderr }) => {
            console.error(`With ${name}:\n${stderr}`);
            process.exitCode = 1;
            return "FAILED";
          },
        );
      }
    }
    await Promise.all(Array.from({ length: availableParallelism() }, drain));
    return results;
  },
  times() {
    useFeatures(adapter.features);
    return timeKernels(values.rehearse);
  },
  models: () => timeModels(values.rehearse),
};

for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
  const rounded = (_, value) => (typeof value === "number" ? Number(value.toPrecision(3)) : value);
  console.log(JSON.stringify({ [name]: await PARTS[name]() }, rounded, 2));
}
process.exit();
