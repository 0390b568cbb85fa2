// Runs cargo with the build's own toolchain, target folder and model cache.
//
//   node scripts/cargo.mjs test -p sotto-audio

import { main } from "./lib/process.mjs";
import { rust } from "./lib/rust.mjs";

await main((args) => rust("cargo", args));
