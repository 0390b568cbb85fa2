// Runs this folder's scripts, each in a process of its own, since a driver is chosen by the environment.

import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** Gives what the script prints, as JSON. A failure's message has what it wrote to stderr. */
export async function child(script, args, env) {
  const path = fileURLToPath(new URL(`./${script}.mjs`, import.meta.url));
  const options = { env: { ...process.env, ...env }, maxBuffer: 1e8 };
  return JSON.parse((await promisify(execFile)(process.execPath, [path, ...args], options)).stdout);
}

export const checkKernels = (plan, env) => child("kernels", [JSON.stringify(plan)], env);
