// Error rates of `transcribe`, over all the clips together.

import { listClips, toSamples, withModel } from "./browser.mjs";
import { score } from "./figures.mjs";

/** @param {import("./run.mjs").Settings} settings */
export function accuracy(settings) {
  return withModel(settings, async (run) => {
    const [clips, heard] = [listClips(settings.audio), []];
    for (const clip of clips) {
      const result = settings.gain
        ? await run("transcribeSamples", await toSamples(clip, settings.gain))
        : await run("transcribeFile", clip.path);
      heard.push({ name: clip.name, ...result });
    }
    return { table: score(clips, heard), details: heard };
  });
}
