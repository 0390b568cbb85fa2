// V8 and JavaScriptCore, on this machine and on an emulated arm64.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { checksDir } from "../../scripts/lib/arm.mjs";
import { distDir } from "../../scripts/lib/paths.mjs";
import { ensureArmRuntime, ensureRuntime } from "../../scripts/lib/programs.mjs";
import { bindgenPath } from "../../scripts/lib/toolchain.mjs";

const RUNTIMES = {
  V8: { name: "deno", args: ["run", "-A"], env: { DENO_NO_UPDATE_CHECK: "1" } },
  // Bun would upload a report if it crashed.
  JavaScriptCore: { name: "bun", args: [], env: { DO_NOT_TRACK: "1" } },
};

export const ENGINES = Object.keys(RUNTIMES);

/** Each engine with one of the CPU modules, as in Chromium and in WebKitGTK. */
export const SETUPS = [
  { engine: "V8", simd: "relaxed" },
  { engine: "JavaScriptCore", simd: "simd128", env: { BUN_JSC_useWasmRelaxedSIMD: "0" } },
];

async function output([program, ...args], options) {
  const ran = promisify(execFile)(program, args, { timeout: 30 * 60_000, ...options });
  const { stdout } = await ran.catch((error) => assert.fail(`${error.message}\n${error.stdout}`));
  return stdout;
}

/**
 * Runs the checks of one of the kernels' test binaries on arm64.
 * @param {{ engine: string, simd: string }} setup
 * @param {"ops" | "sotto_kernels"} binary The property checks, or the unit tests.
 * @param {string} [filter] A part of the checks' names.
 * @returns {Promise<string[]>} The names of those that ran, all of which passed.
 */
export async function checkKernels({ engine, simd }, binary, filter = "") {
  const { name, args, env } = RUNTIMES[engine];
  const files = readdirSync(checksDir(simd)).filter((file) => file.startsWith(`${binary}-`));
  assert.equal(files.length, 1, `one ${binary} in ${checksDir(simd)}`);
  const report = await output(
    ["wasm-bindgen-test-runner", join(checksDir(simd), files[0]), filter],
    {
      cwd: fileURLToPath(new URL(".", import.meta.url)),
      env: {
        ...process.env,
        ...env,
        PATH: await bindgenPath(),
        NODE_ARGS: "relay.mjs",
        SOTTO_ARM_COMMAND: JSON.stringify([...(await ensureArmRuntime(name)), ...args]),
      },
    },
  );
  assert.match(report, /^on arm64$/m);
  assert.match(report, /^test result: ok\. [1-9]\d* passed; 0 failed; 0 ignored/m);
  return [...report.matchAll(/^test (\S+) \.\.\. ok$/gm)].map(([, check]) => check);
}

/**
 * Runs `use(sotto, argument)` in one runtime's build for this machine, and then in its arm64 build.
 * Both must give the same texts, from the module that `setup` names.
 * @param {import("../support/shell.mjs").Shell} shell
 * @param {(typeof SETUPS)[number]} setup
 * @param {(sotto: object, argument: any) => Promise<{ simd: string, text: string }[]>} use
 * @param {unknown} argument
 * @returns {Promise<string[]>} The texts.
 */
export async function sameOnArm(shell, setup, use, argument) {
  const { name, args, env } = RUNTIMES[setup.engine];
  const library = JSON.stringify(pathToFileURL(join(distDir, "node.js")));
  shell.write(
    "use.mjs",
    `const results = await (${use})(await import(${library}), ${JSON.stringify(argument)});
    console.log(JSON.stringify({ arch: process.arch, results }));`,
  );
  const options = { cwd: shell.dir, env: { ...process.env, ...shell.env, ...env, ...setup.env } };
  const run = async (command) =>
    JSON.parse(await output([...command, ...args, "use.mjs"], options));
  const { results } = await run([await ensureRuntime(name)]);
  assert.deepEqual(await run(await ensureArmRuntime(name)), { arch: "arm64", results });
  for (const { simd } of results) assert.equal(simd, setup.simd);
  return results.map(({ text }) => text);
}
