// What a vocabulary mends in noisy coffee orders, and what it costs on speech that has none of it.

import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { MENU } from "../examples/kiosk/order.js";
import { listClips, toSamples, withModels } from "./browser.mjs";
import { score } from "./figures.mjs";

/** The biasing was tuned on later ones. */
const ORDERS = 60;
/** Of the loudest frames, in decibels. It is the lowest that Picovoice's own benchmark has. */
const SNR = 6;
const FRAME = 2048;
const NUMBERS = { 8: "eight", 12: "twelve", 16: "sixteen", 20: "twenty", oz: "ounce" };
const VOCABULARY = Object.values(MENU).flat();
const LONGEST_FIRST = VOCABULARY.toSorted((a, b) => b.length - a.length);

/** @type {(path: string) => Promise<Float32Array>} */
const samplesOf = async (path) =>
  new Float32Array(Uint8Array.from(readFileSync(await toSamples({ path }, 0))).buffer);

/** @type {(samples: Float32Array) => number} */
function peakEnergy(samples) {
  const energy = (_, frame) =>
    samples.subarray(frame * FRAME, (frame + 1) * FRAME).reduce((sum, x) => sum + x * x, 0);
  return Math.max(...Array.from({ length: samples.length / FRAME }, energy));
}

/** @type {(text: string) => string[]} The menu's phrases that it has. */
function menuPhrases(text) {
  const words = text.toLowerCase().match(/[a-z]+|\d+/g) ?? [];
  let rest = ` ${words.map((word) => NUMBERS[word] ?? word).join(" ")} `;
  return LONGEST_FIRST.filter((phrase) => {
    const before = rest;
    rest = rest.replace(` ${phrase} `, " | ");
    return rest !== before;
  });
}

/** @type {(folder: string) => Promise<{ samples: Buffer, said: string[] }[]>} */
async function noisyOrders(folder) {
  const labels = JSON.parse(readFileSync(join(folder, "label/label.json"), "utf8"));
  const [noise, orders] = [await samplesOf(join(folder, "noise/kitchen.wav")), []];
  const pathOf = (file) => join(folder, "speech/clean", file);
  const files = Object.keys(labels).filter((file) => existsSync(pathOf(file)));
  for (const [index, file] of files.sort().slice(0, ORDERS).entries()) {
    const speech = await samplesOf(pathOf(file));
    const start = Math.floor(((noise.length - speech.length) * index) / ORDERS);
    const part = noise.subarray(start, start + speech.length);
    const gain = Math.sqrt(peakEnergy(speech) / peakEnergy(part) / 10 ** (SNR / 10));
    const samples = Buffer.from(speech.map((sample, at) => sample + gain * part[at]).buffer);
    orders.push({ samples, said: Object.values(labels[file].slots).flatMap(menuPhrases) });
  }
  return orders;
}

/**
 * @param {import("./run.mjs").Settings} settings Its audio is the `data` folder of
 * Picovoice/speech-to-intent-benchmark, and then any unrelated speech.
 */
export async function vocabulary(settings) {
  const [folder, ...others] = settings.audio;
  const [orders, table] = [await noisyOrders(resolve(folder)), {}];
  const clips = listClips(others).filter(({ text }) => menuPhrases(text).length === 0);
  return withModels(settings, async ({ call, mount }) => {
    for (const [name, vocabulary] of Object.entries({ Without: [], With: VOCABULARY })) {
      const options = { language: "en", ...settings.options, vocabulary };
      const transcribe = (content) => call("transcribeSamples", mount("/audio", content), options);
      const [row, hypotheses] = [{ "menu phrases": 0, missed: 0, "not said": 0 }, []];
      for (const { samples, said } of orders) {
        const heard = menuPhrases((await transcribe(samples)).text);
        row["menu phrases"] += said.length;
        row.missed += said.filter((phrase) => !heard.includes(phrase)).length;
        row["not said"] += heard.filter((phrase) => !said.join(" ").includes(phrase)).length;
      }
      for (const clip of clips) hypotheses.push(await transcribe(await toSamples(clip, 0)));
      const inserted = hypotheses.flatMap(({ text }) => menuPhrases(text)).length;
      table[name] = {
        ...row,
        "other WER": score(clips, hypotheses).WER,
        "other, not said": inserted,
      };
    }
    return { tables: { [`The menu as ${settings.model}'s vocabulary`]: table }, details: {} };
  });
}
