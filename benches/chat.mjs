// A language model's prompt and decode speed.

import { inTurns, withModels } from "./browser.mjs";
import { footprint, median } from "./figures.mjs";
import { besidePeers } from "./peers.mjs";

const SIZES = { promptTokens: 512, tokens: 64 };
const PROMPT_LENGTHS = [16, 64, 256, 1024];
const CHUNKS = { promptTokens: 256, sizes: [1, 4, 16, 64, 128] };
const DECODE = { tokens: 32, depths: [16, 256, 1024, 2000] };

/** @param {import("./run.mjs").Settings} settings */
export function chat(settings) {
  return withModels({ ...settings, contextLength: 1024 }, async (...sessions) => {
    const generate = ({ call }, round) => call("generate", round, SIZES);
    const [runs, table] = [await inTurns(sessions, settings.runs, generate), {}];
    for (const [index, session] of sessions.entries()) {
      table[session.variant.name] = {
        "prompt tokens/s": (1000 * SIZES.promptTokens) / median(runs[index], "prefillMs"),
        "decode tokens/s": (1000 * SIZES.tokens) / median(runs[index], "decodeMs"),
        ...(await footprint(session)),
      };
    }
    const theirs = ({ results: [{ prefill_tok_s, decode_tok_s }] }) => ({
      "prompt tokens/s": prefill_tok_s.median,
      "decode tokens/s": decode_tok_s.median,
    });
    return { tables: besidePeers(settings, "llm", table, theirs), details: runs };
  });
}

/**
 * Rows are named as llama-bench names them: `pp` reads a prompt, `ub` is the tokens in a pass, `tg`
 * decodes, and `d` is the tokens already in the context.
 * @param {import("./run.mjs").Settings} settings
 */
export function sizes(settings) {
  return withModels({ ...settings, contextLength: 2048 }, async (...sessions) => {
    const table = {};
    let prompts = 0;
    /** @type {(name: string, tokens: number, time: string, measure: Function) => Promise<void>} */
    const add = async (name, tokens, time, measure) => {
      const runs = await inTurns(sessions, settings.runs, measure);
      const rate = ({ variant }, index) => [
        variant.name,
        (1000 * tokens) / median(runs[index], time),
      ];
      table[name] = Object.fromEntries(sessions.map(rate));
    };
    for (const length of PROMPT_LENGTHS) {
      await add(`pp${length}`, length, "prefillMs", ({ call }) =>
        call("read", prompts++, length, length),
      );
    }
    for (const size of CHUNKS.sizes) {
      const { promptTokens } = CHUNKS;
      const read = ({ call }) => call("read", prompts++, promptTokens, size);
      await add(`pp${promptTokens} ub${size}`, promptTokens, "prefillMs", read);
    }
    for (const depth of DECODE.depths) {
      const sizes = { promptTokens: depth, tokens: DECODE.tokens, mayBeCached: true };
      const decode = ({ call }) => call("generate", prompts, sizes);
      await add(`tg${DECODE.tokens} d${depth}`, DECODE.tokens, "decodeMs", decode);
    }
    return { tables: { "Language model by size, tokens/s": table } };
  });
}
