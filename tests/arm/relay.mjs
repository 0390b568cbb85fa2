// wasm-bindgen's test runner knows only `node`. Named in $NODE_ARGS, this script gets the runner's
// as its argument, and starts itself again under $SOTTO_ARM_COMMAND to run it there.

import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const { SOTTO_ARM_COMMAND, ...env } = process.env;
const script = process.argv.at(-1);

if (SOTTO_ARM_COMMAND) {
  const [program, ...args] = [...JSON.parse(SOTTO_ARM_COMMAND), fileURLToPath(import.meta.url)];
  const { error, signal, status } = spawnSync(program, [...args, script], {
    env,
    stdio: "inherit",
  });
  if (error || signal) throw error ?? new Error(`The emulator was ended by ${signal}.`);
  process.exitCode = status;
} else {
  console.log(`on ${process.arch}`);
  // The harness would take Bun for a browser by this global.
  delete globalThis.self;
  createRequire(import.meta.url)(script);
}
