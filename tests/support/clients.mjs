// An app with other people's packages, unmodified, installed beside the packed tarball.

import { execFile } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { root } from "../../scripts/lib/paths.mjs";
import { pack } from "../../scripts/lib/tarball.mjs";

/** `script` is the app's code, in tests/package/clients. */
export async function installClients(script, packages) {
  const { dir, tarball, remove } = await pack();
  writeFileSync(join(dir, "package.json"), '{ "private": true, "type": "module" }');
  cpSync(join(root, "tests/package/clients", script), join(dir, script));
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"];
  await promisify(execFile)("npm", ["install", ...flags, tarball, ...packages], { cwd: dir });

  /** Bundles the script beside the package's files, and gives a handle to its exports in the page. */
  async function importIn(app) {
    const { outputFiles } = await build({
      entryPoints: [join(dir, script)],
      bundle: true,
      format: "esm",
      write: false,
      define: { "process.env.NODE_ENV": '"development"' },
    });
    app.mount("/app", join(dir, "node_modules/sotto/pkg/dist"));
    app.mount("/app/main.js", outputFiles[0].contents);
    return app.page.evaluateHandle(async () => ({ ...(await import("/app/main.js")) }));
  }
  return { dir, remove, importIn };
}
