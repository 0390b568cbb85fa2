// Answers in the question's own words, with the real speech model. Both voices are espeak-ng's.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { ANSWERS, INTERRUPTIONS } from "../support/answers.mjs";
import { speech, words } from "../support/index.mjs";
import { withTranscriber } from "../support/transcriber.mjs";

const { app, inPage } = await withTranscriber();
app.mount("/room.mjs", fileURLToPath(new URL("../support/room.mjs", import.meta.url)));
/** An echo is known by its text, so this is a voice in which whisper-tiny makes out every question. */
const REPLY_VOICE = { voice: "en-gb", speed: 140 };
let clips = 0;
const clipOf = async (text, options) => app.mount(`/${clips++}.wav`, await speech(text, options));

/**
 * Has the voice say `reply`, and the person `answer`: `atMs` into the reply, or else `pauseMs` after it.
 * Gives what was asked, and the words that the model gave from the answer's start on.
 */
async function exchange(reply, answer, options) {
  const urls = [await clipOf(reply, REPLY_VOICE), await clipOf(answer)];
  const script = async (kit, { reply, urls, echoGain = 0, echoMs = 0, atMs, pauseMs }) => {
    const { Room, reciting, trimmed } = await import("/room.mjs");
    const { model, converse, samplesOf, silence, follow } = kit;
    const [voice, person] = (await Promise.all(urls.map((url) => samplesOf(url)))).map(trimmed);
    const room = new Room();
    const after = (ms) => room.play(silence(ms / 1000), 0);
    let [hasSpoken, seconds, answeredAt, listening] = [false, 0];
    async function speak(_, signal) {
      if (hasSpoken) return;
      hasSpoken = true;
      after(echoMs).then(() => room.play(voice, echoGain, signal));
      const said = room.play(voice, 0, signal);
      (atMs ? after(atMs) : said.then(() => after(echoMs + pauseMs)))
        .then(() => {
          answeredAt = seconds;
          return room.play(person, 1);
        })
        .then(() => after(600))
        .then(run.stop);
      await said;
    }
    const run = converse({
      transcriber: { listen: (...args) => (listening = model.listen(...args)) },
      chat: reciting(reply),
      speak,
      source: room.microphone(),
      listen: { onLevel: (_, now) => (seconds = now) },
    });
    run.send("Hello.");
    const { parts, result } = await follow(run).done;
    return {
      asked: result
        .filter(({ role }) => role === "user")
        .map(({ content }) => content)
        .slice(1),
      isInterrupted: parts.some(({ type }) => type === "interrupted"),
      answer: (await listening).segments
        .flatMap(({ words }) => words)
        .filter(({ start, end }) => (start + end) / 2 > answeredAt - 0.1)
        .map(({ text }) => text),
    };
  };
  return inPage(script, { reply, urls, ...options });
}

/** whisper-tiny mishears much of espeak-ng, so the question is held to the model's own words. */
function assertHeard({ asked, answer }) {
  assert.ok(answer.length > 0);
  assert.deepEqual(words(asked.join(" ")), words(answer.join(" ")));
}

describe("with no echo", () => {
  for (const [question, answer] of ANSWERS) {
    test(`"${answer}" is heard just after "${question}"`, async () => {
      assertHeard(await exchange(question, answer, { pauseMs: 150 }));
    });
  }

  for (const [sentence, question] of INTERRUPTIONS) {
    test(`"${question}" is heard over its own words`, async () => {
      assertHeard(await exchange(sentence, question, { atMs: 2500 }));
    });
  }
});

describe("with the reply in the source", () => {
  for (const [at, [question, answer]] of ANSWERS.entries()) {
    const [echoMs, pauseMs] = at % 2 ? [250, 250] : [0, 700];
    test(`"${question}" does not interrupt itself, and "${answer}" is heard`, async () => {
      const heard = await exchange(question, answer, { echoGain: 0.5, echoMs, pauseMs });
      assert.equal(heard.isInterrupted, false);
      assertHeard(heard);
    });
  }
});
