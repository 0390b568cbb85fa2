// npm's `prepare` hook. It builds the package for `npm pack`, `npm publish` and an app that
// installs it from a git URL. npm also calls it when the checkout's own dependencies are installed,
// which should not start a Rust build.

import { realpathSync } from "node:fs";
import { root } from "./lib/paths.mjs";
import { main, runScript } from "./lib/process.mjs";

const { npm_command: command, npm_config_local_prefix: project } = process.env;
const inCheckout = project !== undefined && realpathSync(project) === root;
const packaging = ["pack", "publish", "run", "run-script"].includes(command);

if (packaging || !inCheckout) await main(() => runScript("build", ["wasm", "js"]));
