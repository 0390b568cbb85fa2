// `vocabulary`, on whisper-tiny.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SAMPLE, speech } from "../support/index.mjs";
import {
  assertCoded,
  assertSays,
  assertUpdates,
  withTranscriber,
} from "../support/transcriber.mjs";

const SAID = "Please call Katharyn Mackenzy about the project.";
const NAMES = ["Katharyn Mackenzy", "Sotto", "WebGPU"];
const { app, inPage } = await withTranscriber();
app.mount("/names.wav", await speech(SAID));

test("listed names are spelled as listed, in a file and live", async () => {
  const [plain, file, live] = await inPage(
    async ({ model, samplesOf, chunksOf, collect }, names) => {
      const samples = await samplesOf("/names.wav");
      // As from a text box.
      const options = { language: "en", vocabulary: ["", ...names.map((name) => ` ${name}\r`)] };
      const run = model.listen(chunksOf(samples), options);
      return [
        await model.transcribe(samples, { language: "en" }),
        await model.transcribe(samples, options),
        { items: await collect(run), result: await run },
      ];
    },
    NAMES,
  );
  assert.doesNotMatch(plain.text, /Katharyn/);
  for (const { text } of [file, live.result]) assertSays({ text }, SAID);
  assertUpdates(live.items, live.result);
});

test("a thousand words that were not said change no word, and silence stays empty", async () => {
  const syllables = [..."bdfgklmnst"].map((consonant, at) => consonant + "aeiou"[at % 5]);
  const invented = Array.from({ length: 997 }, (_, index) =>
    Array.from(`${index}`.padStart(3, "0"), (digit) => syllables[digit]).join(""),
  );
  const results = await inPage(
    async ({ model, silence }, lists) => [
      ...(await Promise.all(
        lists.map((vocabulary) => model.transcribe("/sample.ogg", { vocabulary })),
      )),
      await model.transcribe(silence(3), { vocabulary: lists[0], vad: false }),
    ],
    [NAMES, [...NAMES, ...invented]],
  );
  assert.equal(results.pop().text, "");
  for (const result of results) assertSays(result, SAMPLE.words);
});

test("a vocabulary that is too large, or is no list of strings, is refused", async () => {
  const failures = await inPage(({ model, failureOf, silence }) => {
    const many = Array.from({ length: 1001 }, (_, index) => `word ${index}`);
    const all = [many, ["a".repeat(101)], "one, two", [1]].map((vocabulary) => ({ vocabulary }));
    const options = [...all, { hotwords: ["one"] }];
    return Promise.all(options.map((it) => failureOf(model.transcribe(silence(1), it))));
  });
  for (const failure of failures) assertCoded(failure, "invalid-option", /`vocabulary`/);
});
