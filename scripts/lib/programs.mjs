// The system programs that the tests need.

import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { cacheDir } from "./paths.mjs";
import { Failure, run, which } from "./process.mjs";
import { condaInstall } from "./toolchain.mjs";

const MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";
const CONDA_FIREFOX = "157.0";
const RUNTIMES = { bun: "1.5.0", deno: "2.9.6" };
const ARM_RUNTIMES = {
  bun: { id: "@oven/bun-linux-aarch64", file: "bin/bun" },
  deno: { id: "@deno/linux-arm64-glibc", file: "deno" },
};
const QEMU = "qemu-aarch64-static";
const ARM_ROOT = "/usr/aarch64-linux-gnu";
const ARM_LIBC = join(ARM_ROOT, "lib/libc.so.6");
const ARM_LIBGCC = join(ARM_ROOT, "lib/libgcc_s.so.1");
const firefoxPrefix = join(cacheDir, `firefox-${CONDA_FIREFOX}`);

/** @type {Record<string, string>} Debian's package, where it is not named after its program. */
const PACKAGES = {
  WebKitWebDriver: "webkit2gtk-driver",
  Xvfb: "xvfb",
  [QEMU]: "qemu-user-static",
  [ARM_LIBC]: "libc6-arm64-cross",
  [ARM_LIBGCC]: "libgcc-s1-arm64-cross",
};

/**
 * @param {(string | undefined)[]} paths
 * @returns {string | undefined}
 */
const firstFound = (paths) => paths.find((path) => path && existsSync(path));

/** @returns {string | undefined} $CHROMIUM, else an installed Chromium or Chrome. */
export function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
  return process.env.CHROMIUM || firstFound([...names.map(which), MAC_CHROME]);
}

/** @returns {string | undefined} $FIREFOX, else the cache's Firefox or an installed one. */
export function findFirefox() {
  const cached = join(firefoxPrefix, "bin/firefox");
  return process.env.FIREFOX || firstFound([cached, which("firefox")]);
}

/**
 * @param {string} name
 * @returns {string | undefined}
 */
function find(name) {
  if (name === "chromium") return findChromium();
  return isAbsolute(name) ? firstFound([name]) : which(name);
}

/**
 * Installs the programs that are missing with apt, where that needs no password.
 * @param {string[]} programs Their names. A library is given by its path.
 * @returns {Promise<void>}
 */
export async function ensurePrograms(programs) {
  const missing = programs.filter((name) => !find(name)).map((name) => PACKAGES[name] ?? name);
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

/**
 * Installs Firefox into the cache, unless there is one. It uses the system's GTK and libavcodec,
 * which Debian's Chromium and ffmpeg bring.
 * @returns {Promise<void>}
 */
export async function ensureFirefox() {
  if (findFirefox()) return;
  if (!which("micromamba")) {
    throw new Failure(
      "Install Firefox, or set $FIREFOX to its binary. With micromamba installed, the tests " +
        "fetch one of their own from conda-forge.",
    );
  }
  console.log(`Installing Firefox ${CONDA_FIREFOX} from conda-forge into ${firefoxPrefix}`);
  await condaInstall(firefoxPrefix, [`firefox=${CONDA_FIREFOX}`]);
}

/**
 * Installs Bun or Deno into the cache, from its makers' npm package.
 * @param {keyof typeof RUNTIMES} name
 * @returns {Promise<string>} Its path.
 */
export async function ensureRuntime(name) {
  const prefix = join(cacheDir, `${name}-${RUNTIMES[name]}`);
  const program = join(prefix, "node_modules/.bin", name);
  const install = ["install", "--silent", "--prefix", prefix, `${name}@${RUNTIMES[name]}`];
  if (!existsSync(program)) await run("npm", install);
  return program;
}

/**
 * Installs the arm64 build of Bun or Deno into the cache, and the emulator that it runs under.
 * @param {keyof typeof RUNTIMES} name
 * @returns {Promise<string[]>} The command that starts it.
 */
export async function ensureArmRuntime(name) {
  if (process.platform !== "linux") throw new Failure("ARM is emulated only on Linux.");
  await ensurePrograms([QEMU, ARM_LIBC, ARM_LIBGCC]);
  const { id, file } = ARM_RUNTIMES[name];
  const prefix = join(cacheDir, `${name}-${RUNTIMES[name]}-arm64`);
  const program = join(prefix, "node_modules", id, file);
  // Without `--force`, npm refuses a package for another processor.
  const install = ["install", "--silent", "--force", "--prefix", prefix, `${id}@${RUNTIMES[name]}`];
  if (!existsSync(program)) await run("npm", install);
  // This core has the dot product of bytes. The default one is about three times slower to emulate.
  return [which(QEMU), "-cpu", "neoverse-n1", "-L", ARM_ROOT, program];
}
