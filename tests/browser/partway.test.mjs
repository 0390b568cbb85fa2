// `startSeconds` and `onAudio`, on whisper-tiny.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { convert, speech } from "../support/index.mjs";
import {
  assertCoded,
  assertNear,
  assertOrdered,
  assertSays,
  OTHER,
  SHORT,
  withTranscriber,
} from "../support/transcriber.mjs";

const { app, inPage, assertServes } = await withTranscriber();

/** SHORT is at the start, and OTHER here. The file is long enough for the reader's worker. */
const [OTHER_AT, SECONDS] = [31, 40];
const both = await convert(await speech(SHORT), "wav", [
  ...["-i", await speech(OTHER), "-ar", "16000", "-filter_complex"],
  `[0]apad=whole_dur=${OTHER_AT}[first];[first][1]concat=v=0:a=1,apad=whole_dur=${SECONDS}`,
]);
app.mount("/both.wav", both);

/** All that one run gives. `samples` counts those of the first channel. */
const observe = (url, options, isRaw = false) =>
  inPage(
    async ({ model, samplesOf }, [url, options, isRaw]) => {
      const seen = { progress: [], peaks: 0, samples: 0 };
      const transcript = await model
        .transcribe(isRaw ? await samplesOf(url) : url, {
          ...options,
          onProgress: (progress) => seen.progress.push(progress),
          onWaveform: (peaks) => (seen.peaks += peaks.length),
          onAudio: ({ channels }) => (seen.samples += channels[0].length),
        })
        .catch(({ code, transcript }) => ({ code, ...transcript }));
      return { ...seen, ...transcript };
    },
    [url, options, isRaw],
  );

for (const kind of ["a file", "raw samples"]) {
  test(`${kind}: only what follows the start is transcribed, at its times in the whole`, async () => {
    const options = { startSeconds: 29.37, wordTimestamps: true };
    const result = await observe("/both.wav", options, kind === "raw samples");
    assertSays(result, OTHER);
    const words = result.segments.flatMap(({ words }) => words);
    for (const spans of [result.segments, words]) {
      assertNear(spans[0].start, OTHER_AT, 0.5);
      assertOrdered(spans, result.duration);
    }
    assertNear(result.duration, SECONDS, 0.001);
    assert.deepEqual([result.gaps, result.peaks, result.samples], [[], 400, 16000 * SECONDS]);
    const reached = result.progress.map(({ seconds }) => seconds);
    assert.deepEqual(
      reached,
      reached.toSorted((a, b) => a - b),
    );
    assert.ok(reached.some((seconds) => seconds > 0 && seconds < options.startSeconds));
    assert.equal(reached.at(-1), result.duration);
    for (const { totalSeconds } of result.progress) assertNear(totalSeconds, SECONDS, 0.001);
  });

  test(`${kind}: a start at or past the end gives no text, and all of the audio`, async () => {
    for (const startSeconds of [SECONDS, "41.5", Infinity]) {
      const result = await observe("/both.wav", { startSeconds }, kind === "raw samples");
      assert.deepEqual([result.code, result.segments, result.gaps], [undefined, [], []]);
      assertNear(result.duration, SECONDS, 0.001);
      assert.equal(result.samples, 16000 * SECONDS);
    }
  });
}

test("a file that is cut short rejects with the same gap, wherever the start is", async () => {
  const url = app.mount("/cut.wav", (await readFile(both)).subarray(0, -2 * 16000 * 4));
  for (const [startSeconds, text] of [
    [30, OTHER],
    [38, ""],
  ]) {
    const result = await observe(url, { startSeconds });
    assertSays(result, text);
    assert.equal(result.code, "damaged-audio");
    assert.deepEqual(
      result.gaps.map(({ start, end, reason }) => [start.toFixed(2), end.toFixed(2), reason]),
      [["36.00", "40.00", "damaged"]],
    );
    assert.equal(result.samples, 16000 * 36);
  }
});

test("damage before the start is a gap, and silence, and moves no later time", async () => {
  const flac = await readFile(await convert(both, "flac"));
  // Silence takes few bytes, so this is within the first phrase.
  const at = Math.floor(flac.length / 3);
  const result = await observe(app.mount("/holed.flac", flac.fill(0, at, at + 2000)), {
    startSeconds: 30,
    wordTimestamps: true,
  });
  assertSays(result, OTHER);
  assertNear(result.segments[0].words[0].start, OTHER_AT, 0.5);
  assert.deepEqual(
    result.gaps.map(({ end, reason }) => [end < 4, reason]),
    [[true, "damaged"]],
  );
  assert.equal(result.samples, 16000 * SECONDS);
});

test("`onAudio` gets each channel as ffmpeg decodes it, and may change what it gets", async () => {
  const stereo = ["-af", "pan=stereo|c0=c0|c1=0.4*c0", "-ar", "22050", "-c:a", "alac"];
  const alac = await convert(await speech(SHORT), "m4a", stereo);
  const wav = await readFile(await convert(alac, "wav", ["-c:a", "pcm_f32le"]));
  const expected = new Float32Array(new Uint8Array(wav.subarray(wav.indexOf("data") + 8)).buffer);
  const { rates, interleaved, transcript } = await inPage(
    async ({ model }, url) => {
      const [rates, interleaved] = [new Set(), []];
      function onAudio({ channels: [left, right], sampleRate }) {
        rates.add(sampleRate);
        for (const [at, sample] of left.entries()) interleaved.push(sample, right[at]);
        for (const channel of [left, right]) channel.fill(0);
      }
      const transcript = await model.transcribe(url, { onAudio });
      return { rates: [...rates], interleaved: interleaved.join(), transcript };
    },
    app.mount("/stereo.m4a", alac),
  );
  assert.deepEqual(rates, [22050]);
  assert.deepEqual(Float32Array.from(interleaved.split(",")), expected);
  assertSays(transcript, SHORT);
});

test("a run that is only decoding can be aborted", async () => {
  const [failure, pieces] = await inPage(async ({ model, failureOf }) => {
    const aborter = new AbortController();
    let pieces = 0;
    const onAudio = () => ++pieces === 2 && aborter.abort(new Error("Enough."));
    const options = { startSeconds: Infinity, onAudio, signal: aborter.signal };
    return [await failureOf(model.transcribe("/both.wav", options)), pieces];
  });
  assert.deepEqual([failure.message, pieces], ["Enough.", 2]);
  await assertServes();
});

test("a start that is no number of seconds, or an `onAudio` that is no function, is refused", async () => {
  const starts = [-1, Number.NaN, "1:30", true].map((startSeconds) => ({ startSeconds }));
  const [onAudio, ...failures] = await inPage(
    ({ model, failureOf, silence }, all) =>
      Promise.all(all.map((options) => failureOf(model.transcribe(silence(1), options)))),
    [{ onAudio: [] }, ...starts, { startTime: 1 }],
  );
  assertCoded(onAudio, "invalid-option", /`onAudio` must be a function/);
  for (const failure of failures) assertCoded(failure, "invalid-option", /`startSeconds`/);
});
