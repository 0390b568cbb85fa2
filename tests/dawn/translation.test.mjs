// Every shader, in the languages that Metal and Direct3D take.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { ensureNaga } from "../../scripts/lib/toolchain.mjs";
import { lavapipe } from "../../scripts/lib/vulkan.mjs";
import { child } from "../gpu-check/children.mjs";

const [naga, folder] = [await ensureNaga(), mkdtempSync(join(tmpdir(), "sotto-shaders-"))];
after(() => rmSync(folder, { recursive: true }));

for (const [features, dtypes] of [
  ["shader-f16,subgroups,packed-dot", "f32,f16,q8,q4"],
  ["", "q8"],
]) {
  test(`each shader translates to MSL and HLSL, with ${features || "no features"}`, async () => {
    const shaders = Object.entries(await child("shaders", [features, dtypes], await lavapipe()));
    assert.ok(shaders.length >= 19, `${shaders.length} shaders`);
    assert.ok(
      shaders.some(([, code]) => code.includes("{ const i = 3u;")),
      "they are not unrolled",
    );
    const [wgsl, metal, hlsl] = ["wgsl", "metal", "hlsl"].map((ending) =>
      join(folder, `shader.${ending}`),
    );
    for (const [label, code] of shaders) {
      // naga has the subgroup functions, and not yet their directive.
      writeFileSync(wgsl, code.replace("enable subgroups;", ""));
      await promisify(execFile)(naga, [
        "--shader-model",
        "64",
        "--metal-version",
        "3.0",
        wgsl,
        metal,
        hlsl,
      ]).catch(({ stdout, stderr }) => assert.fail(`${label}\n${stdout}${stderr}`));
      assert.match(readFileSync(metal, "utf8"), /kernel void main_/, label);
      assert.match(readFileSync(hlsl, "utf8"), /\[numthreads\(/, label);
    }
  });
}
