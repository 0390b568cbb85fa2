// `npm start`: builds what the app needs first, serves it, and builds the other modules meanwhile.
// Arguments go to Vite.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { constants, setPriority, tmpdir } from "node:os";
import { join } from "node:path";
import { ensureDependencies } from "./lib/dependencies.mjs";
import { buildModule, isCurrent, MODULES } from "./lib/modules.mjs";
import { main, runScript, runTool } from "./lib/process.mjs";

/**
 * @param {string[]} names
 * @param {string} pendingDir
 */
async function buildTheRest(names, pendingDir) {
  // Whatever is started from here on leaves the cores to the app's models.
  setPriority(constants.priority.PRIORITY_LOW);
  for (const name of names) {
    await buildModule(name);
    await runScript("build-js", [name]);
    rmSync(join(pendingDir, name));
  }
  await runScript("build-js", ["types"]);
  if (names.length > 0) console.log("Every module is built.");
}

await main(async (args) => {
  await ensureDependencies();
  const [first, ...others] = Object.keys(MODULES);
  await buildModule(first);
  const areCurrent = await Promise.all(others.map(isCurrent));
  const pending = others.filter((_, index) => !areCurrent[index]);
  await runScript("build-js", ["scripts", first, ...others.filter((_, at) => areCurrent[at])]);

  // See lib/pending.mjs.
  const pendingDir = mkdtempSync(join(tmpdir(), "sotto-pending-"));
  process.on("exit", () => rmSync(pendingDir, { recursive: true, force: true }));
  for (const name of pending) writeFileSync(join(pendingDir, name), "");
  const serving = runTool("vite", ["www", ...args], { env: { SOTTO_PENDING: pendingDir } });
  await Promise.all([serving, buildTheRest(pending, pendingDir)]);
});
