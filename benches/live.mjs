// The delay and the accuracy of `listen`, with audio fed at the pace of speech.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { listClips, toSamples, withModels } from "./browser.mjs";
import { percentile, score, scoreEach } from "./figures.mjs";

const RATE = 16_000;
const FRAME = RATE / 100;

/**
 * Where speech is, judged apart from the library: 10 ms frames within 30 dB of the loudest within
 * two seconds, and within 45 dB of the loudest of all.
 * @param {Float32Array} samples
 * @returns {boolean[]}
 */
function findSpeech(samples) {
  const powers = Array.from({ length: Math.floor(samples.length / FRAME) }, (_, frame) =>
    samples.subarray(frame * FRAME, (frame + 1) * FRAME).reduce((sum, x) => sum + x * x, 0),
  );
  const loudest = powers.reduce((a, b) => Math.max(a, b), 0);
  const near = (frame) => Math.max(...powers.slice(Math.max(0, frame - 200), frame + 200));
  return powers.map((power, frame) => power > Math.max(near(frame) / 1e3, loudest / 10 ** 4.5));
}

/**
 * For each pause of 600 ms or more, how long after the speech its final update came.
 * @param {{ at: number, end: number, isFinal: boolean, text: string }[]} updates
 * @param {boolean[]} speech
 * @returns {number[]} Milliseconds.
 */
function finalDelays(updates, speech) {
  const isPause = (frame) => !speech.slice(frame, frame + 60).includes(true);
  const ends = speech.flatMap((on, frame) => (on && isPause(frame + 1) ? [(frame + 1) / 100] : []));
  const finals = updates.filter(({ isFinal, text }) => isFinal && text);
  return ends.flatMap((end) => {
    const final = finals.findLast((final) => Math.abs(final.end - end) < 0.5);
    return final ? [1000 * (final.at - end)] : [];
  });
}

/**
 * @param {{ id: number, at: number, start: number, isFinal: boolean }[]} updates
 * @returns {number[]} Milliseconds between partials, in each utterance's first ten seconds.
 */
function partialGaps(updates) {
  return updates.flatMap(({ id, at, start, isFinal }, index) => {
    const last = updates[index - 1];
    return last?.id === id && !isFinal && at - start <= 10 ? [1000 * (at - last.at)] : [];
  });
}

/** @param {import("./run.mjs").Settings} settings */
export function live(settings) {
  return withModels(settings, async ({ run }) => {
    if (settings.beside) await run("keepBusy", resolve(settings.beside));
    const [clips, hypotheses, asFiles] = [listClips(settings.audio), [], []];
    for (const clip of clips) {
      const path = await toSamples(clip, settings.gain);
      const samples = new Float32Array(Uint8Array.from(readFileSync(path)).buffer);
      const times = Math.ceil((60 * RATE * (settings.minutes ?? 0)) / samples.length) || 1;
      const result = await run("listen", path, { times });
      const once = findSpeech(samples);
      const speech = Array.from({ length: (times * samples.length) / FRAME }, (_, frame) =>
        Boolean(once[Math.floor(((frame * FRAME) % samples.length) / FRAME)]),
      );
      hypotheses.push({ ...clip, ...result, delays: finalDelays(result.updates, speech), times });
      asFiles.push(await run("transcribeSamples", path));
    }

    const all = (/** @type {(result: object) => number[]} */ pick) => hypotheses.flatMap(pick);
    const [delays, memory] = [all(({ delays }) => delays), all(({ memory }) => memory)];
    const third = Math.ceil(delays.length / 3);
    const spread = (/** @type {number[]} */ values) => ({
      count: values.length,
      p50: percentile(values, 0.5),
      p95: percentile(values, 0.95),
      max: percentile(values, 1),
    });
    const repeated = clips.map((clip, i) => ({
      ...clip,
      text: `${clip.text ?? ""} `.repeat(hypotheses[i].times).trim(),
    }));
    const rates = { live: score(repeated, hypotheses), "as a file": score(clips, asFiles) };
    const table = {
      "speech end to final, ms": spread(delays),
      "  in the first third": spread(delays.slice(0, third)),
      "  in the last third": spread(delays.slice(-third)),
      "between partials, ms": spread(all(({ updates }) => partialGaps(updates))),
      "age of the oldest unstable word, ms": spread(
        all(({ updates }) => updates.map(({ at, oldest }) => 1000 * (at - oldest))),
      ),
      "wasm memory, MB": spread(memory.map((bytes) => bytes / 1e6)),
    };
    const each = {
      "By clip, live": scoreEach(repeated, hypotheses),
      "By clip, as a file": scoreEach(clips, asFiles),
    };
    return { tables: { Accuracy: rates, ...each, "Live speech": table }, details: hypotheses };
  });
}
