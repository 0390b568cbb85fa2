// Turning measurements into figures.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { root } from "../scripts/lib/paths.mjs";

/**
 * @param {number[]} values
 * @param {number} share
 * @returns {number} By nearest rank, and rounded.
 */
export function percentile(values, share) {
  const rank = Math.max(1, Math.ceil(share * values.length));
  return Math.round(values.toSorted((a, b) => a - b)[rank - 1]);
}

/**
 * @param {Record<string, number>[]} runs
 * @param {string} key
 * @returns {number} The lower of the middle two, if there are two.
 */
export function median(runs, key) {
  return runs.map((run) => run[key]).sort((a, b) => a - b)[(runs.length - 1) >> 1];
}

/**
 * @param {import("./browser.mjs").Session} session
 * @returns {Promise<Record<string, number>>} What the model took to load, and takes by now.
 */
export async function footprint({ loadMs, call, peakBytes }) {
  const [wasm, peak] = [await call("memoryBytes"), await peakBytes()];
  return { "load ms": loadMs, "wasm MB": wasm / 1e6, "peak MB": peak / 1e6 };
}

/**
 * @param {import("./browser.mjs").Clip[]} clips
 * @param {{ text: string, language: string, gaps: object[] }[]} hypotheses
 * @returns {Record<string, number>} Error rates in percent, and counts of clips.
 */
export function score(clips, hypotheses) {
  const rows = clips.map(({ text = "", language }, i) => [text, hypotheses[i].text, language]);
  const script = join(root, "benches/score.py");
  const rates = execFileSync(process.env.PYTHON ?? "python3", [script], {
    input: JSON.stringify(rows),
  });
  return {
    clips: clips.length,
    ...JSON.parse(rates),
    gaps: hypotheses.flatMap(({ gaps }) => gaps).length,
    "language right": clips.filter(({ language }, i) => language === hypotheses[i].language).length,
    hallucinated: clips.filter(({ text }, i) => text === "" && hypotheses[i].text !== "").length,
  };
}

/**
 * @param {import("./browser.mjs").Clip[]} clips
 * @param {Parameters<typeof score>[1]} hypotheses
 * @returns {import("./run.mjs").Table} Each clip's score, unless there are too many to read.
 */
export function scoreEach(clips, hypotheses) {
  const row = (clip, index) => [clip.name, score([clip], [hypotheses[index]])];
  return Object.fromEntries(clips.length > 1 && clips.length <= 20 ? clips.map(row) : []);
}
