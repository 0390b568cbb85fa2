// A language model's prompt and decode speed, beside a peer's.

import { readFileSync } from "node:fs";
import { withModel } from "./browser.mjs";
import { percentile } from "./figures.mjs";

const SIZES = { promptTokens: 512, tokens: 64 };
const CONTEXT = 1024;

/** @param {import("./run.mjs").Settings} settings */
export function chat(settings) {
  const peer = settings.peer && JSON.parse(readFileSync(settings.peer, "utf8")).results[0];
  return withModel({ ...settings, contextLength: CONTEXT }, async (_, { call }) => {
    const runs = [];
    for (let run = 0; run < settings.runs; run++) runs.push(await call("generate", run, SIZES));
    const row = (/** @type {number} */ tokens, /** @type {string} */ time, theirs) => {
      const times = runs.map(({ timings }) => timings[time]);
      const [best, median] = [0, 0.5].map((share) => (1000 * tokens) / percentile(times, share));
      const ratios = theirs && { "peer's median": theirs.median, ratio: median / theirs.median };
      const figures = Object.entries({ best, median, ...ratios });
      return Object.fromEntries(figures.map(([name, value]) => [name, Number(value.toFixed(1))]));
    };
    // Two whole contexts fill the prefix cache, and the third has to make room.
    let full;
    for (let run = 0; run < 3; run++) {
      full = await call("generate", settings.runs + run, { promptTokens: CONTEXT - 2, tokens: 1 });
    }
    const table = {
      "prompt, tokens a second": row(SIZES.promptTokens, "prefillMs", peer?.prefill_tok_s),
      "decode, tokens a second": row(SIZES.tokens, "decodeMs", peer?.decode_tok_s),
      "wasm MB, with the cache full": { median: Math.round(full.memoryBytes / 1e6) },
    };
    return { table, details: runs };
  });
}
