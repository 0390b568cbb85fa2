// Vulkan drivers that need no GPU, for Dawn: lavapipe to run shaders, and RADV to compile them for AMD.

import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { cacheDir } from "./paths.mjs";
import { Failure, run, which } from "./process.mjs";
import { condaInstall } from "./toolchain.mjs";

// Dawn rejects the Mesa of Debian 12 itself.
const LAVAPIPE = "26.2.3";
const RADV = ["mesa-vulkan-drivers", "mesa-drm-shim", "libdrm2", "libdrm-amdgpu1"];

export const lavapipeDir = join(cacheDir, `lavapipe-${LAVAPIPE}`);

/**
 * @param {number} [subgroupSize] 4, 8 or 16.
 * @returns {Promise<Record<string, string>>} The environment in which Dawn finds lavapipe.
 */
export async function lavapipe(subgroupSize = 8) {
  const driver = join(lavapipeDir, "share/vulkan/icd.d/lvp_icd.x86_64.json");
  if (!existsSync(driver)) {
    if (!which("micromamba")) throw new Failure("Install micromamba, which fetches lavapipe.");
    console.log(`Installing lavapipe ${LAVAPIPE} from conda-forge into ${lavapipeDir}`);
    await condaInstall(lavapipeDir, [`mesa-lavapipe=${LAVAPIPE}`, "libvulkan-loader"]);
  }
  return {
    VK_DRIVER_FILES: driver,
    LD_LIBRARY_PATH: join(lavapipeDir, "lib"),
    LP_NATIVE_VECTOR_WIDTH: String(32 * subgroupSize),
  };
}

/**
 * Unpacks RADV from Debian's backports into the cache. Its shim stands in for the kernel's driver.
 * @param {string} gpu One that the shim knows, such as `renoir` or `navi31`.
 * @returns {Promise<Record<string, string>>} The environment in which it prints each shader's figures.
 */
export async function radv(gpu) {
  const folder = join(cacheDir, "radv");
  const files = join(folder, "files");
  if (!existsSync(files)) {
    mkdirSync(join(folder, "lists/partial"), { recursive: true });
    const [, release] = /^VERSION_CODENAME=(\w+)/m.exec(readFileSync("/etc/os-release", "utf8"));
    const mirror = execFileSync(
      "apt-get",
      ["indextargets", "--format", "$(REPO_URI)", `Release: ${release}`, "Origin: Debian"],
      { encoding: "utf8" },
    );
    const keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
    writeFileSync(
      join(folder, "sources.list"),
      `deb [signed-by=${keyring}] ${mirror.split("\n")[0]} ${release}-backports main\n`,
    );
    const settings = [
      `Etc::SourceList=${folder}/sources.list`,
      "Etc::SourceParts=-",
      `State::Lists=${folder}/lists`,
      `Cache=${folder}`,
    ];
    const apt = ["-qq", ...settings.flatMap((setting) => ["-o", `Dir::${setting}`])];
    await run("apt-get", [...apt, "update"]);
    await run("apt-get", [...apt, "download", ...RADV], { cwd: folder });
    for (const name of readdirSync(folder).filter((name) => name.endsWith(".deb"))) {
      await run("dpkg-deb", ["--extract", name, "unpacked"], { cwd: folder });
    }
    renameSync(join(folder, "unpacked"), files);
  }
  const libraries = join(files, "usr/lib/x86_64-linux-gnu");
  return {
    VK_DRIVER_FILES: join(files, "usr/share/vulkan/icd.d/radeon_icd.json"),
    LD_LIBRARY_PATH: libraries,
    LD_PRELOAD: join(libraries, "libamdgpu_noop_drm_shim.so"),
    AMDGPU_GPU_ID: gpu,
    RADV_DEBUG: "shaderstats,nocache",
  };
}
