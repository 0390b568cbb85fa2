// Installs the npm dependencies. A script that calls this may import them only afterwards.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./paths.mjs";
import { run } from "./process.mjs";

/**
 * @param {string} folder A folder under the repository's root.
 * @returns {{ version: string, devDependencies: Record<string, string> } | undefined}
 */
export function manifest(folder) {
  const path = join(root, folder, "package.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
}

/**
 * Runs `npm ci` unless every dependency is there, at the exact version that package.json pins.
 * @returns {Promise<void>}
 */
export async function ensureDependencies() {
  const current = Object.entries(manifest(".").devDependencies).every(
    ([name, version]) => manifest(`node_modules/${name}`)?.version === version,
  );
  if (!current) await run("npm", ["ci", "--include=dev", "--ignore-scripts"]);
}
