// The time from samples to text, by the clip's length.

import { basename } from "node:path";
import { convert, speech } from "../tests/support/index.mjs";
import { inTurns, listClips, toSamples, withModels } from "./browser.mjs";
import { footprint, median } from "./figures.mjs";
import { besidePeers } from "./peers.mjs";

const STORY = `The ferry left the harbour at six. Most of the passengers were going to work on the
island, and they sat inside with their coffee. A few visitors stood at the rail and watched the
cranes grow small. The crossing takes forty minutes in fair weather, but the channel is shallow, and
at low tide the boat must swing far to the north before it can turn toward the lighthouse. Nobody
on board seemed to mind the delay, least of all the dog that slept under the ticket desk.`;

/** @type {(lengths?: number[]) => Promise<import("./browser.mjs").Clip[]>} */
async function synthesisedClips(lengths = [3, 10, 27]) {
  const story = await speech(STORY);
  const clip = async (/** @type {number} */ seconds) => ({
    path: await convert(story, "wav", ["-t", `${seconds}`]),
  });
  return Promise.all(lengths.map(clip));
}

/** @param {import("./run.mjs").Settings} settings */
export async function speed(settings) {
  const clips =
    settings.audio.length > 0
      ? listClips(settings.audio)
      : await synthesisedClips(settings.seconds);
  return withModels(settings, async (...sessions) => {
    const [rows, details, columns] = [sessions.map(() => ({})), {}, new Map()];
    for (const clip of clips) {
      const samples = await toSamples(clip, settings.gain);
      const transcribe = ({ run }) => run("transcribeSamples", samples);
      const runs = await inTurns(sessions, 1 + settings.runs, transcribe);
      const column = `${runs[0][0].duration.toFixed(2)} s clip, ms`;
      for (const [index, [, ...warm]] of runs.entries()) rows[index][column] = median(warm, "ms");
      columns.set(clip.name, column);
      details[column] = runs;
    }
    const hums = await inTurns(sessions, settings.runs, ({ call }) => call("encodeWindow"));
    const table = {};
    for (const [index, session] of sessions.entries()) {
      const rest = { "encoder ms": median(hums[index], "ms"), ...(await footprint(session)) };
      table[session.variant.name] = { ...rows[index], ...rest };
    }
    const theirs = ({ results }) =>
      Object.fromEntries(
        results
          .map(({ audio, wall_ms }) => [columns.get(basename(audio)), wall_ms.median])
          .filter(([column]) => column),
      );
    return { tables: besidePeers(settings, "asr", table, theirs), details: { ...details, hums } };
  });
}
