// Running other programs, and being run as one.

import { spawn } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { root } from "./paths.mjs";

/** A failure whose message says it all, so it is printed without a stack. */
export class Failure extends Error {}

/** @type {Set<import("node:child_process").ChildProcess>} */
const running = new Set();

/**
 * Runs a program to its end, by default in the repository's root and on this terminal.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions & { onLine?: (line: string) => void }} [options]
 *   `env` adds to this process's. `onLine` takes the output in place of the terminal.
 * @returns {Promise<void>}
 */
export function run(program, args, { onLine, ...options } = {}) {
  const env = { ...process.env, ...options.env };
  return new Promise((resolve, reject) => {
    /** @param {string} why */
    const fail = (why) =>
      reject(new Failure(`\`${[basename(program), ...args].join(" ")}\` ${why}.`));
    const stdio = ["inherit", onLine ? "pipe" : "inherit", "inherit"];
    const child = spawn(program, args, { cwd: root, stdio, ...options, env })
      .on("error", (error) => fail(`did not start: ${error.message}`))
      .on("close", (code, signal) => (code === 0 ? resolve() : fail(`failed (${signal ?? code})`)))
      .on("close", () => running.delete(child));
    running.add(child);
    if (onLine) createInterface({ input: child.stdout }).on("line", onLine);
  });
}

/**
 * Runs a program from one of the development dependencies.
 * @param {string} name
 * @param {string[]} args
 * @param {Parameters<typeof run>[2]} [options]
 * @returns {Promise<void>}
 */
export function runTool(name, args, options) {
  return run(join(root, "node_modules/.bin", name), args, options);
}

/**
 * Runs another of these scripts.
 * @param {string} name
 * @param {string[]} [args]
 * @returns {Promise<void>}
 */
export function runScript(name, args = []) {
  return run(process.execPath, [`scripts/${name}.mjs`, ...args]);
}

/**
 * @param {string} program
 * @returns {string | undefined} Its full path, if it is on `PATH`.
 */
export function which(program) {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, program));
  return candidates.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/**
 * The named entries of a table in the table's order, or all of them when none is named.
 * @template T
 * @param {Record<string, T>} table
 * @param {string[]} names
 * @returns {[string, T][]}
 */
export function pick(table, names) {
  const unknown = names.find((name) => !Object.hasOwn(table, name));
  if (unknown !== undefined) {
    throw new Failure(`There is no "${unknown}". Choose from: ${Object.keys(table).join(", ")}.`);
  }
  return Object.entries(table).filter(([name]) => names.length === 0 || names.includes(name));
}

/**
 * Runs a script's body with its command-line arguments. A failure or a signal ends whatever it started.
 * @param {(args: string[]) => Promise<void>} body
 * @returns {Promise<void>}
 */
export async function main(body) {
  /** @param {number} code */
  const end = (code) => {
    for (const child of running) child.kill();
    process.exit(code);
  };
  process.on("SIGINT", () => end(130)).on("SIGTERM", () => end(143));
  try {
    await body(process.argv.slice(2));
  } catch (error) {
    console.error(error instanceof Failure ? `\n${error.message}` : error);
    end(1);
  }
}
