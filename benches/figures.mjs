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
 * @param {import("./browser.mjs").Clip[]} clips
 * @param {{ text: string, language: string }[]} heard
 * @returns {Record<string, number>} Error rates in percent, and counts of clips.
 */
export function score(clips, heard) {
  const rows = clips.map(({ text = "", language }, i) => [text, heard[i].text, language]);
  const script = join(root, "benches/score.py");
  const rates = execFileSync(process.env.PYTHON ?? "python3", [script], {
    input: JSON.stringify(rows),
  });
  return {
    clips: clips.length,
    ...JSON.parse(rates),
    "language right": clips.filter(({ language }, i) => language === heard[i].language).length,
    "text invented": clips.filter(({ text }, i) => text === "" && heard[i].text !== "").length,
  };
}
