// The system programs that the tests need.

import { existsSync } from "node:fs";
import { Failure, run, which } from "./process.mjs";

const MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

/** @returns {string | undefined} $CHROMIUM, else an installed Chromium or Chrome. */
export function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
  return process.env.CHROMIUM || [...names.map(which), MAC_CHROME].find((p) => p && existsSync(p));
}

/**
 * Installs the programs that are missing with apt, where that needs no password.
 * @param {string[]} programs Each is also the name of its Debian package.
 * @returns {Promise<void>}
 */
export async function ensurePrograms(programs) {
  const missing = programs.filter((name) => !(name === "chromium" ? findChromium() : which(name)));
  if (missing.length === 0) return;
  const asRoot = process.getuid?.() === 0 ? [] : ["sudo", "--non-interactive"];
  const [program, ...apt] = [...asRoot, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"];
  try {
    if (!which("apt-get")) throw new Failure("This machine has no apt.");
    console.log(`Installing ${missing.join(", ")}`);
    await run(program, [...apt, "update"]);
    await run(program, [...apt, "install", "--yes", "--no-install-recommends", ...missing]);
  } catch (error) {
    const hint = missing.includes("chromium") ? " $CHROMIUM may name any Chrome binary." : "";
    throw new Failure(`${error.message}\nInstall ${missing.join(", ")}, then try again.${hint}`);
  }
}
