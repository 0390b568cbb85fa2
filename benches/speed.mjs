// The time from samples to text, beside a peer's.

import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { listClips, toSamples, withModel } from "./browser.mjs";
import { percentile } from "./figures.mjs";

/** @param {import("./run.mjs").Settings} settings */
export function speed(settings) {
  const peer = settings.peer ? JSON.parse(readFileSync(settings.peer, "utf8")).results : [];
  return withModel(settings, async (run) => {
    const [table, details] = [{}, {}];
    for (const clip of listClips(settings.audio)) {
      const samples = await toSamples(clip, settings.gain);
      const runs = [];
      for (let i = 0; i <= settings.runs; i++) runs.push(await run("transcribeSamples", samples));
      const [first, ...times] = runs.map(({ ms }) => ms);
      const median = percentile(times, 0.5);
      const theirs = peer.find(({ audio }) => basename(audio) === clip.name)?.wall_ms.median;
      table[clip.name] = {
        seconds: runs[0].duration,
        "first ms": Math.round(first),
        "fastest ms": percentile(times, 0),
        "median ms": median,
        ...(theirs && { "peer's median": theirs, ratio: Number((theirs / median).toFixed(1)) }),
      };
      details[clip.name] = runs;
    }
    return { table, details };
  });
}
