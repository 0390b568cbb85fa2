// Error rates of `transcribe`, over all the clips together and for each.

import { listClips, toSamples, withModels } from "./browser.mjs";
import { score, scoreEach } from "./figures.mjs";

/** @param {import("./run.mjs").Settings} settings */
export function accuracy(settings) {
  return withModels(settings, async (...sessions) => {
    const [clips, table, each, details] = [listClips(settings.audio), {}, {}, {}];
    for (const { run, variant } of sessions) {
      const hypotheses = [];
      for (const clip of clips) {
        const result = settings.gain
          ? await run("transcribeSamples", await toSamples(clip, settings.gain))
          : await run("transcribeFile", clip.path);
        hypotheses.push({ name: clip.name, ...result });
      }
      [table[variant.name], details[variant.name]] = [score(clips, hypotheses), hypotheses];
      each[`By clip, ${variant.name}`] = scoreEach(clips, hypotheses);
    }
    return { tables: { Accuracy: table, ...each }, details };
  });
}
