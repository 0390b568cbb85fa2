// For tests of the public API: a page with one model, shared by a whole test file.
//
//   const { inPage } = await withTranscriber();
//   await inPage(({ model, samplesOf }, argument) => model.transcribe(samples), argument);
//
// The function runs in the page. It gets `model` and whatever page.mjs exports. The page can fetch
// /sample.ogg, which says SAMPLE.words, and /short.wav, which says SHORT.

import assert from "node:assert/strict";
import { after, afterEach } from "node:test";
import { fileURLToPath } from "node:url";
import { launch, SAMPLE, speech, words } from "./index.mjs";

const PAGE = fileURLToPath(new URL("page.mjs", import.meta.url));

/** Phrases that whisper-tiny gets right in espeak-ng's voice. */
export const SHORT = "Thank you very much for your time.";
export const OTHER = "I would like to know more about the project.";

/** `page`'s end of `inPage`. With `load: false` there is no `model`. */
export async function attach(page, { load = true } = {}) {
  const kit = await page.evaluateHandle(async (load) => {
    const kit = await import("/page.mjs");
    const options = { hub: "/hub", device: "cpu" };
    return { ...kit, model: load ? await kit.loadTranscriber(undefined, options) : undefined };
  }, load);
  return (run, argument) => kit.evaluate(run, argument);
}

/** Takes the options of `launch` and `attach`. An uncaught error in a page fails its test. */
export async function withTranscriber({ load, ...options } = {}) {
  const mounts = {
    "/page.mjs": PAGE,
    "/sample.ogg": SAMPLE.audio,
    "/short.wav": await speech(SHORT),
    "/other.wav": await speech(OTHER),
  };
  const app = await launch({ mounts, ...options });
  const inPage = await attach(app.page, { load }).catch(async (error) => {
    await app.close();
    throw error;
  });
  afterEach(() => assert.deepEqual(app.errors.splice(0), []));
  after(() => app.close());

  async function assertServes() {
    assertSays(await inPage(({ model }) => model.transcribe("/short.wav")), SHORT);
  }
  return { app, inPage, assertServes };
}

/** `expected` is a text, or a list of texts or words. */
export function assertSays({ text }, expected) {
  assert.deepEqual(words(text), words([expected].flat().join(" ")));
}

/** `failure` comes from `failureOf`. `advice` is the part of the message that says what to do. */
export function assertCoded(failure, code, advice) {
  assert.deepEqual([failure.isCoded, failure.code], [true, code], failure.message);
  assert.match(failure.message, advice);
}

/** Segments or words follow one another, within the audio. */
export function assertOrdered(spans, duration) {
  const times = [0, ...spans.flatMap(({ start, end }) => [start, end]), duration];
  assert.ok(times.every(Number.isFinite), `${times}`);
  assert.deepEqual(
    times,
    times.toSorted((a, b) => a - b),
  );
}

export function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not near ${expected}`);
}

/** The rules of a live run that has ended: `updates` is all that it gave, and `result` its value. */
export function assertUpdates(updates, result) {
  const latest = new Map();
  for (const update of updates) {
    const { id, text, stable, isFinal } = update;
    const before = latest.get(id);
    assert.ok(!before?.isFinal, `update ${id} came after its final`);
    assert.ok(stable.startsWith(before?.stable ?? ""), `"${before?.stable}" became "${stable}"`);
    assert.ok(isFinal ? text === stable : text.startsWith(stable), `"${stable}" of "${text}"`);
    latest.set(id, update);
  }
  const finals = [...latest.values()];
  assert.ok(finals.every(({ isFinal }) => isFinal));
  const spoken = finals.filter(({ text }) => text);
  assert.deepEqual(
    result.segments,
    spoken.map(({ id, stable, isFinal, ...segment }) => segment),
  );
  assertOrdered(result.segments, result.duration);
}
