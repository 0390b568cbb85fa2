// Lets the dev server run while modules are still being built. `npm start` keeps a file for each of
// those in the folder $SOTTO_PENDING.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const MODULE = /\/pkg\/dist\/([\w-]+)\.(?:js|wasm)(?:\?|$)/;

/**
 * A request for such a module waits for it. WebGPU's takes many minutes, so it is refused, and
 * `device: "auto"` then uses the CPU.
 * @type {import("vite").Plugin}
 */
export const pendingPlugin = {
  name: "pending-modules",
  // A module that arrives must not reload a page that is at work.
  config: () => ({ clearScreen: false, server: { watch: { ignored: ["**/pkg/**"] } } }),
  configureServer(server) {
    const folder = process.env.SOTTO_PENDING;
    server.middlewares.use(async (request, response, next) => {
      const name = MODULE.exec(request.url)?.[1];
      while (folder && name && existsSync(join(folder, name))) {
        if (name === "webgpu") return response.writeHead(503).end("It is still being built.");
        await sleep(250);
      }
      next();
    });
  },
};
