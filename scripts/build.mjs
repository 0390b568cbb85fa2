// `npm run build`: the package into pkg/dist, then the demo into www/dist.
//
//   node scripts/build.mjs [wasm|js|demo]...

import { ensureDependencies } from "./lib/dependencies.mjs";
import { main, pick, runScript, runTool } from "./lib/process.mjs";

const steps = {
  wasm: () => runScript("build-wasm"),
  js: () => runScript("build-js"),
  demo: () => runTool("vite", ["build", "www"]),
};

await main(async (names) => {
  const chosen = pick(steps, names);
  await ensureDependencies();
  for (const [, step] of chosen) await step();
});
