// What AMD's compiler makes of each shader: registers, spills and occupancy. It needs no GPU.

import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { root } from "../scripts/lib/paths.mjs";
import { buildProbe } from "../scripts/lib/probe.mjs";
import { radv } from "../scripts/lib/vulkan.mjs";

/** An integrated GPU with no packed dot product, and a large discrete one. */
const TARGETS = ["renoir", "navi31"];
const FIGURES = {
  "vector registers": "VGPRs",
  "spilled vector": "Spilled VGPRs",
  "spilled scalar": "Spilled SGPRs",
  "scratch bytes": "Scratch size",
  "workgroup bytes": "LDS size",
  "waves a SIMD": "Subgroups per SIMD",
};

/**
 * @param {import("./run.mjs").Settings} settings
 * @returns {Promise<{ tables: Record<string, import("./run.mjs").Table> }>}
 */
export async function shaders({ variants }) {
  await buildProbe();
  const dtypes = variants.map(({ dtype }) => dtype).join();
  const args = [
    join(root, "tests/gpu-check/shaders.mjs"),
    "shader-f16,subgroups,packed-dot",
    dtypes,
    "compile",
  ];
  const tables = {};
  for (const target of TARGETS) {
    const options = { env: { ...process.env, ...(await radv(target)) }, maxBuffer: 1e8 };
    const { stderr } = await promisify(execFile)(process.execPath, args, options);
    const rows = stderr
      .split(/^SHADER /m)
      .slice(1)
      .map((text) => {
        const figure = ([name, printed]) => [
          name,
          Number(new RegExp(`^${printed}: (\\d+)`, "m").exec(text)[1]),
        ];
        const label = text.split("\n")[0].replace(/Heads \{ precision: (\w+).*\}/, "$1");
        return [label, Object.fromEntries(Object.entries(FIGURES).map(figure))];
      });
    tables[`Shaders on ${target}`] = Object.fromEntries(rows);
  }
  return { tables };
}
