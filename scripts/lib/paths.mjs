// Where things are. Whatever is large or slow to make lives in one cache outside the checkout.

import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const { SOTTO_CACHE, XDG_CACHE_HOME } = process.env;

export const root = resolve(fileURLToPath(new URL("../..", import.meta.url)));
export const distDir = join(root, "pkg/dist");
export const wasmDir = join(root, "pkg/wasm");
export const cacheDir = resolve(
  SOTTO_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "sotto"),
);
export const modelsDir = join(cacheDir, "models");
