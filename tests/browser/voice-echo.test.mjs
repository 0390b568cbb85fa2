// How `converse` tells an echo from an answer by their times, against fakes. It needs no browser.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ANSWERS, INTERRUPTIONS } from "../support/answers.mjs";
import { fakeClock, settle, start } from "../support/voice.mjs";

const OPENING = "Hello.";
const LETTER_MS = 70;
const END_SILENCE_MS = 400;

const lengthOf = (text) => text.replace(/\W/g, "").length * LETTER_MS;

/** The words of `text` at an even pace, in seconds. */
function timed(text, startMs) {
  let end = startMs / 1000;
  return text.split(" ").map((word) => {
    const start = end;
    end += lengthOf(word) / 1000;
    return { text: word, start, end, probability: 1 };
  });
}

/**
 * Has the voice say `reply` from time 0, after `leadMs` of silence, while the source gives `sounds`, each
 * `[text, startMs, rms]`. Sounds that are close together are one utterance. Gives the questions that follow.
 */
async function hear(t, reply, sounds, { leadMs = 0, hasWordTimes = true } = {}) {
  const pass = fakeClock(t);
  const lengths = reply.split(/(?<=[.?]) /).map((sentence) => leadMs + lengthOf(sentence));
  const speak = (_, signal) =>
    new Promise((resolve) => {
      if (lengths.length === 0) resolve();
      else setTimeout(resolve, lengths.shift());
      signal.addEventListener("abort", resolve);
    });
  const talk = await start({ answer: reply, speak });
  await settle(talk.run.send(OPENING));
  const waiting = sounds.flatMap(([text, startMs]) => timed(text, startMs));
  for (let [id, words] = [0, []]; waiting.length + words.length > 0; await pass(50)) {
    const now = performance.now() / 1000;
    const playing = sounds.filter(
      ([text, startMs]) => 1000 * now > startMs && 1000 * now <= startMs + lengthOf(text),
    );
    talk.ear.options.onLevel(Math.max(0, ...playing.map(([, , rms = 0.1]) => rms)), now);
    const isNew = waiting[0]?.end <= now;
    if (isNew && words.push(waiting.shift()) === 1) talk.ear.options.onSpeechStart();
    const silentUntil = Math.min(now, waiting[0]?.start ?? now);
    const isFinal = 1000 * (silentUntil - words.at(-1)?.end) >= END_SILENCE_MS;
    if (!isNew && !isFinal) continue;
    const [text, start, end] = [
      words.map(({ text }) => text).join(" "),
      words[0].start,
      words.at(-1).end,
    ];
    const update = { id, text, stable: "", start, end, isFinal };
    talk.ear.run.give(hasWordTimes ? { ...update, words: [...words] } : update);
    if (isFinal) [id, words] = [id + 1, []];
  }
  await pass(leadMs + lengthOf(reply));
  const history = await talk.finish();
  const asked = history.filter(({ role }) => role === "user").map(({ content }) => content);
  assert.ok(talk.all("heard").every(({ update }) => !("words" in update)));
  return { asked: asked.slice(1), interruptions: talk.all("interrupted").length };
}

describe("with no echo", () => {
  for (const [question, answer] of ANSWERS) {
    for (const pauseMs of [-200, 0, 200, 1000]) {
      test(`"${answer}" is heard ${pauseMs} ms after "${question}"`, async (t) => {
        const { asked } = await hear(t, question, [[answer, lengthOf(question) + pauseMs]]);
        // The same two words, so soon, are what a wireless speaker's echo would be.
        const isAmbiguous = question === answer && pauseMs < 0;
        assert.deepEqual(asked, isAmbiguous ? [] : [answer]);
      });
    }
  }

  for (const [sentence, question] of INTERRUPTIONS) {
    for (const startMs of [2500, 3500]) {
      test(`"${question}" interrupts its own words after ${startMs} ms`, async (t) => {
        const heard = await hear(t, sentence, [[question, startMs]]);
        assert.deepEqual(heard.asked, [question]);
      });
    }
  }

  test("a question that falls in step with its words is still heard", async (t) => {
    const [sentence, question] = INTERRUPTIONS[2];
    assert.deepEqual((await hear(t, sentence, [[question, 800]])).asked, [question]);
  });

  for (const [reply, answer, startMs] of [
    ["Should I delete the file?", "No, don't delete the file.", 500],
    ["Shall I send fifty dollars?", "Send fifteen dollars.", 600],
    [INTERRUPTIONS[1][0], "Nine in the morning?", 100],
    ["Your balance is low. Send fifty dollars anyway?", "Send fifteen dollars.", 1200],
    ["There are two flights. The morning flight is cheaper.", "The evening flight.", 1400],
    ["I found an old copy. Should I delete the file?", "Don't delete the file.", 1300],
  ]) {
    test(`"${answer}" is heard ${startMs} ms into "${reply}"`, async (t) => {
      assert.deepEqual((await hear(t, reply, [[answer, startMs]])).asked, [answer]);
    });
  }

  test("a transcriber need not time its words", async (t) => {
    const [question, answer] = ANSWERS[0];
    const sounds = [[answer, lengthOf(question) + 100]];
    assert.deepEqual((await hear(t, question, sounds, { hasWordTimes: false })).asked, [answer]);
  });
});

describe("with an echo", () => {
  const replies = [...ANSWERS, ...INTERRUPTIONS].map(([reply]) => reply);
  for (const reply of replies) {
    for (const [leadMs, latencyMs] of [
      [0, 0],
      [0, 300],
      [0, 500],
      [1200, 100],
    ]) {
      test(`"${reply}" asks nothing, ${leadMs} + ${latencyMs} ms late`, async (t) => {
        const heard = await hear(t, reply, [[reply, leadMs + latencyMs]], { leadMs });
        assert.deepEqual(heard, { asked: [], interruptions: 0 });
      });
    }
  }

  for (const [question, answer] of [
    ...ANSWERS,
    ["Should I delete the file?", "No."],
    ["Yes or no?", "No."],
  ]) {
    for (const pauseMs of [200, 600]) {
      test(`"${answer}" is heard ${pauseMs} ms after the echo of "${question}"`, async (t) => {
        const sounds = [
          [question, 100],
          [answer, 100 + lengthOf(question) + pauseMs],
        ];
        assert.deepEqual((await hear(t, question, sounds)).asked, [answer]);
      });
    }
  }

  test("a part of it, in step with the voice, asks nothing", async (t) => {
    const [[sentence], part] = [INTERRUPTIONS[1], "stays open until six"];
    const startMs = 150 + lengthOf(sentence.slice(0, sentence.indexOf(part)));
    assert.deepEqual(await hear(t, sentence, [[part, startMs]]), { asked: [], interruptions: 0 });
  });

  test("words that are unlike the reply ask only if they are louder than its echo", async (t) => {
    const [reply, echo] = [
      "Your order has shipped and it should arrive by Friday.",
      "Your order has shipped",
    ];
    const [other, rest] = ["how big is a cow", "by Friday."];
    for (const [rms, asked] of [
      [0.1, []],
      [0.2, [`${other} ${rest}`]],
    ]) {
      await t.test(`at ${rms}`, async (t) => {
        const restMs = lengthOf(reply) - lengthOf(rest);
        const sounds = [
          [echo, 0],
          [other, lengthOf(echo) + 100, rms],
          [rest, restMs],
        ];
        assert.deepEqual((await hear(t, reply, sounds)).asked, asked);
      });
    }
  });

  test("a louder question in the reply's words is heard over it", async (t) => {
    const [sentence, question] = INTERRUPTIONS[0];
    const sounds = [
      ["Jupiter is a", 0],
      [question, lengthOf("Jupiter is a") + 300, 0.3],
    ];
    assert.deepEqual((await hear(t, sentence, sounds)).asked, [question]);
  });

  test("its last word may be misheard", async (t) => {
    const heard = await hear(t, "Should I delete the file?", [["Should I delete the smile?", 400]]);
    assert.deepEqual(heard, { asked: [], interruptions: 0 });
  });
});
