// Runs files of browser tests, two at a time where they allow it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { root } from "./paths.mjs";
import { Failure } from "./process.mjs";

const SUFFIX = ".test.mjs";

/** The slow files, slowest first. Started early, they leave no core idle at the end. */
const SLOW = [
  "webgpu-counts",
  "webgpu-faults",
  "webgpu",
  "app",
  "app-files",
  "app-models",
  "chat-models",
  "store",
  "load",
  "chat",
  "media",
  "recordings",
  "media-damage",
];

/** These get the machine to themselves. */
const ALONE = [
  // They keep pace with a microphone.
  "app-live",
  "app-offline",
  "microphone",
  "voice-answers",
  "voice-own",
  // A race shows only between threads that truly run at once.
  "threads",
];

/**
 * @param {string} folder
 * @returns {string[]} The names of its test files, without their suffix.
 */
export function testsIn(folder) {
  const files = readdirSync(join(root, folder)).filter((file) => file.endsWith(SUFFIX));
  return files.map((file) => file.slice(0, -SUFFIX.length));
}

/**
 * Prints a file's report once it has ended, so that two never interleave.
 * @param {string} file
 * @param {string} browser
 * @param {number} minutes After them it is taken to have hung, and is ended.
 * @returns {Promise<boolean>} Whether it passed.
 */
async function passes(file, browser, minutes) {
  console.log(`-- ${file} started`);
  const options = ["--test", "--test-reporter=spec", `--test-timeout=${minutes * 60_000}`];
  const child = spawn(process.execPath, [...options, file], {
    cwd: root,
    env: { ...process.env, SOTTO_BROWSER: browser },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [report, [code]] = await Promise.all([child.stdout.toArray(), once(child, "close")]);
  console.log(`\n-- ${file}\n${Buffer.concat(report)}`);
  return code === 0;
}

/**
 * Runs them all, and then fails if any did. `node --test` alone would start them alphabetically.
 * @param {string} folder
 * @param {{ browser?: string, names?: string[], atOnce?: number, minutes?: number }} [options]
 * @returns {Promise<void>}
 */
export async function testFiles(folder, options = {}) {
  const { browser = "chromium", names = testsIn(folder), atOnce = 2, minutes = 20 } = options;
  /** @type {string[]} */
  const failed = [];
  /** @param {string[]} queue */
  async function drain(queue) {
    while (queue.length > 0) {
      const file = join(folder, queue.shift() + SUFFIX);
      if (!(await passes(file, browser, minutes))) failed.push(file);
    }
  }
  const ordered = [...new Set([...SLOW.filter((name) => names.includes(name)), ...names])];
  const shared = ordered.filter((name) => !ALONE.includes(name));
  const length = Math.min(atOnce, availableParallelism());
  await Promise.all(Array.from({ length }, () => drain(shared)));
  await drain(ordered.filter((name) => ALONE.includes(name)));
  if (failed.length > 0) throw new Failure(`Tests failed in ${browser}: ${failed.join(", ")}.`);
}
