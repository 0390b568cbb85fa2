// `toSrt` and `toVtt`, which need no browser, as read back by ffmpeg and by Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { toSrt, toVtt } from "../../pkg/dist/index.js";
import { launch } from "../support/index.mjs";

const app = await launch();
after(() => app.close());

function transcriptOf(...spans) {
  const segments = spans.map(([text, start, end, words]) => ({ text, start, end, words }));
  return { text: "", language: "en", duration: segments.at(-1)?.end ?? 0, segments };
}

/** The cues that a `<track>` shows. */
function readInChromium(vtt) {
  return app.page.evaluate(async (vtt) => {
    const element = document.createElement("video").appendChild(document.createElement("track"));
    element.src = URL.createObjectURL(new Blob([vtt], { type: "text/vtt" }));
    element.track.mode = "hidden";
    await new Promise((onload, onerror) => Object.assign(element, { onload, onerror }));
    return Array.from(element.track.cues, (cue) => ({
      start: cue.startTime,
      end: cue.endTime,
      text: cue.getCueAsHTML().textContent,
    }));
  }, vtt);
}

/** Each cue's text, less whatever ffmpeg takes for markup. */
function readInFfmpeg(subtitles, format) {
  const args = `-loglevel error -f ${format} -i - -c:s text -f srt -`.split(" ");
  const plain = execFileSync("ffmpeg", args, { input: subtitles, encoding: "utf8" });
  return plain
    .split("\n\n")
    .filter(Boolean)
    .map((cue) => cue.split(/\r?\n/).slice(2).join("\n"));
}

const squeezed = (text) => text.replaceAll("\u2060", "").replace(/\s+/g, " ").trim();

test("the formats are exact, past an hour too", () => {
  const transcript = transcriptOf(["Hello.", 0, 1.5], ["Goodbye.", 3599.9996, 3601.042]);
  assert.equal(
    toSrt(transcript),
    "1\n00:00:00,000 --> 00:00:01,500\nHello.\n\n2\n01:00:00,000 --> 01:00:01,042\nGoodbye.\n\n",
  );
  assert.equal(
    toVtt(transcript),
    "WEBVTT\n\n00:00:00.000 --> 00:00:01.500\nHello.\n\n01:00:00.000 --> 01:00:01.042\nGoodbye.\n\n",
  );
});

test("no text gives no cues", async () => {
  for (const transcript of [transcriptOf(), transcriptOf([" \n", 0, 1])]) {
    assert.equal(toSrt(transcript), "");
    assert.deepEqual(await readInChromium(toVtt(transcript)), []);
  }
});

test("what looks like markup, times or a cue's end stays text", async () => {
  const texts = [
    "a --> b",
    "00:00:01,000 --> 00:00:02,000",
    "1 < 2 and 3 > 2",
    "<b>bold</b> <i>and <font color=red>red",
    "Tom & Jerry &amp; co &lt;",
    "one\n\ntwo\r\n\r\n3",
    "42",
    "NOTE this",
    "WEBVTT",
  ];
  const transcript = transcriptOf(...texts.map((text, at) => [text, 10 * at, 10 * at + 3]));
  const expected = texts.map(squeezed);
  const cues = await readInChromium(toVtt(transcript));
  assert.deepEqual(
    cues,
    expected.map((text, at) => ({ start: 10 * at, end: 10 * at + 3, text })),
  );
  assert.deepEqual(readInFfmpeg(toVtt(transcript), "webvtt").map(squeezed), expected);
  assert.deepEqual(readInFfmpeg(toSrt(transcript), "srt").map(squeezed), expected);
});

async function assertReadable(text, seconds, widest, space) {
  const cues = await readInChromium(toVtt(transcriptOf([text, 5, 5 + seconds])));
  const lines = cues.map((cue) => cue.text.split("\n"));
  assert.equal(lines.flat().join(space), text);
  assert.ok(lines.every(({ length }) => length <= 2));
  for (const line of lines.flat()) {
    assert.ok([...line].length <= widest && line.isWellFormed(), line);
    assert.doesNotMatch(line, /^[\p{Po}\p{Pe}\p{Pf}]|[\p{Ps}\p{Pi}]$/u);
  }
  for (const [index, { start, end }] of cues.entries()) {
    assert.ok(start >= (cues[index - 1]?.end ?? 5) && end > start && end - start <= 7);
  }
  assert.deepEqual([cues[0].start, cues.at(-1).end], [5, 5 + seconds]);
  return cues;
}

test("a long segment becomes cues of two short lines, cut at sentences' ends", async () => {
  const sentence = "The committee met on Tuesday, and it agreed on very little.";
  const cues = await assertReadable(Array(6).fill(sentence).join(" "), 28, 42, " ");
  assert.deepEqual(
    cues.map(({ text }) => squeezed(text)),
    Array(6).fill(sentence),
  );
  await assertReadable("word ".repeat(500).trim(), 120, 42, " ");
});

test("Chinese and Japanese are cut between words, into lines half as long", async () => {
  await assertReadable("今天天气很好，我们一起去𠮷野家吃饭吧。".repeat(8), 30, 21, "");
  await assertReadable("彼は「明日は東京へ行きます」と言いました".repeat(7), 30, 21, "");
});

test("punctuation that French sets apart stays with its word", async () => {
  for (let count = 3; count < 12; count++) {
    await assertReadable("« Vraiment » ? ".repeat(count).trim(), count, 42, " ");
  }
});

test("word times place the cuts", async () => {
  const words = [
    { text: "Ready?", start: 1, end: 2, probability: 1 },
    { text: "Go.", start: 12, end: 13, probability: 1 },
  ];
  assert.deepEqual(await readInChromium(toVtt(transcriptOf(["Ready? Go.", 1, 13, words]))), [
    { start: 1, end: 2, text: "Ready?" },
    { start: 12, end: 13, text: "Go." },
  ]);
});

test("a very short cue is held, but not into the next", async () => {
  const transcript = transcriptOf(["A", 1, 1], ["B", 1.2, 1.25], ["C", 5, 6]);
  assert.deepEqual(
    (await readInChromium(toVtt(transcript))).map(({ end }) => end),
    [1.2, 1.6, 6],
  );
});

test("words with no times are timed by their segment", () => {
  const untimed = [
    [{ text: "Go" }, { text: "now." }],
    [{ text: "Go now.", start: null, end: 2 }],
    {},
  ];
  for (const words of untimed) {
    for (const format of [toSrt, toVtt]) {
      const [actual, expected] = [words, undefined].map((all) =>
        transcriptOf(["Go now.", 1, 2, all]),
      );
      assert.equal(format(actual), format(expected));
    }
  }
});

test("what is not a transcript is refused", () => {
  for (const wrong of [undefined, "text", Promise.resolve(), transcriptOf(["A", 0, Number.NaN])]) {
    for (const format of [toSrt, toVtt]) {
      assert.throws(() => format(wrong), { code: "invalid-option", message: /awaited result/ });
    }
  }
});
