// How `converse` takes turns, against fakes. It needs no browser.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { converse, SottoError } from "../../pkg/dist/index.js";
import { assistant, fakeClock, settle, start, system, user } from "../support/voice.mjs";

const QUESTION = "Where do otters live?";
const SENTENCES = ["They like rivers.", "Some prefer the coast.", "None of them climb."];
const answer = SENTENCES.join(" ");

/** A conversation whose voice has finished one sentence, and is in the second. */
async function midReply(options) {
  const talk = await start({ answer, ...options });
  await talk.ear.final(QUESTION);
  await talk.calls[0].end();
  return talk;
}

describe("a turn", () => {
  test("each sentence is spoken while the next is generated, one at a time", async () => {
    const messages = Object.freeze([Object.freeze(system("Be brief."))]);
    const talk = await start({ messages });
    await talk.ear.partial("Where do");
    await talk.ear.final(QUESTION);
    await talk.write("They like rivers. Some");
    assert.deepEqual(talk.spoken(), SENTENCES.slice(0, 1));
    await talk.write(" prefer the coast. None of them climb.");
    await settle(talk.replies[0].end());
    assert.deepEqual(talk.spoken(), SENTENCES.slice(0, 1));
    assert.deepEqual(
      talk.events.map(({ type }) => type),
      ["heard", "heard", "reply", "sentence", "reply", "sentence", "sentence"],
    );
    assert.deepEqual(await talk.finish(), [...messages, user(QUESTION), assistant(answer)]);
    assert.deepEqual(talk.spoken(), SENTENCES);
    assert.equal(talk.events.at(-1).type, "turn");
  });

  test("its timings count from the end of speech", async (t) => {
    const pass = fakeClock(t);
    const retrieve = () => new Promise((resolve) => setTimeout(resolve, 50, []));
    const talk = await start({ retrieve });
    await talk.ear.sound();
    await pass(1000);
    talk.ear.options.onLevel(0.1, 10.01);
    await pass(500);
    talk.ear.options.onLevel(0, 10.51);
    const update = { id: 0, text: QUESTION, stable: QUESTION, start: 9, end: 10, isFinal: true };
    await settle(talk.ear.run.give(update));
    await pass(200);
    await talk.write("Rivers");
    await pass(100);
    await settle(talk.replies[0].end());
    await talk.finish();
    const timings = { transcribeMs: 500, retrieveMs: 50, firstTokenMs: 700, firstSentenceMs: 800 };
    assert.deepEqual(talk.all("turn")[0].timings, timings);
  });

  test("`source`, `listen` and `generate` reach the models", async () => {
    const [source, called] = [(async function* () {})(), []];
    const listen = {
      language: "de",
      onSpeechStart: () => called.push("start"),
      onSpeechPause: ({ text }) => called.push(text),
    };
    const talk = await start({ answer, source, listen, generate: { maxTokens: 9, seed: 4 } });
    await talk.ear.pause(QUESTION);
    const { maxTokens, seed } = talk.replies[0].options;
    assert.deepEqual([talk.ear.options.language, maxTokens, seed], ["de", 9, 4]);
    assert.equal(talk.ear.source, source);
    assert.deepEqual(called, ["start", QUESTION]);
  });

  test("an empty reply ends it", async () => {
    const talk = await start({ answer: "" });
    await talk.ear.final(QUESTION);
    assert.equal(talk.all("turn").length, 1);
    assert.deepEqual(await talk.finish(), [user(QUESTION)]);
  });

  test("`send` takes a typed one, and interrupts the last", async () => {
    const talk = await midReply();
    talk.run.send("  ");
    assert.ok(!talk.calls[1].signal.aborted);
    await settle(talk.run.send("And beavers?"));
    assert.equal(talk.all("interrupted").length, 1);
    assert.deepEqual(await talk.finish(), [
      user(QUESTION),
      assistant(SENTENCES[0]),
      user("And beavers?"),
      assistant(answer),
    ]);
    assert.throws(() => talk.run.send(7), { code: "invalid-option" });
  });
});

test("with `listen: false`, it needs no transcriber, and ends on `stop`", async () => {
  const talk = await start({ answer, transcriber: undefined, listen: false, speak() {} });
  await settle(talk.run.send(QUESTION));
  talk.run.send("And beavers?");
  talk.run.stop();
  const history = [QUESTION, "And beavers?"].flatMap((one) => [user(one), assistant(answer)]);
  assert.deepEqual(await talk.run, history);
});

describe("a pause in the question", () => {
  test("starts the reply, which is unseen until the text is final", async () => {
    const talk = await start({ answer });
    await talk.ear.pause(QUESTION);
    assert.deepEqual([talk.questions(), talk.spoken()], [[QUESTION], []]);
    assert.deepEqual(talk.events, talk.all("heard"));
    await talk.ear.final(QUESTION);
    assert.deepEqual([talk.questions(), talk.spoken()], [[QUESTION], [SENTENCES[0]]]);
  });

  test("leaves no trace if the speech goes on, even of a failure", async () => {
    const signals = [];
    async function retrieve(question, signal) {
      signals.push(signal);
      if (question === "Where?") throw new Error("Too vague.");
      return [];
    }
    const talk = await start({ answer, retrieve });
    const whole = `${QUESTION} In winter?`;
    for (const text of ["Where?", QUESTION, whole]) await talk.ear.pause(text);
    assert.deepEqual(talk.events, talk.all("heard"));
    await talk.ear.final(whole);
    assert.deepEqual(
      signals.map(({ aborted }) => aborted),
      [true, true, false],
    );
    assert.deepEqual(await talk.finish(), [user(whole), assistant(answer)]);
    assert.deepEqual([talk.spoken(), talk.all("interrupted")], [SENTENCES, []]);
  });

  test("does not part it, if speech resumes before the reply is heard", async () => {
    const talk = await start();
    await talk.ear.final(QUESTION);
    await talk.ear.sound();
    await talk.write("They like rivers. Some");
    await talk.ear.final("In winter, I mean.");
    assert.deepEqual(talk.spoken(), []);
    assert.ok(talk.replies[0].options.signal.aborted);
    assert.equal(talk.all("interrupted").length, 1, "the app has text to take back");
    await talk.write("Under the ice.");
    await settle(talk.replies[1].end());
    const joined = `${QUESTION} In winter, I mean.`;
    assert.deepEqual(talk.replies[1].prompt, [user(joined)]);
    assert.deepEqual(await talk.finish(), [user(joined), assistant("Under the ice.")]);
  });
});

describe("interruption", () => {
  test("speech ends the reply at once, and the history keeps what was said", async (t) => {
    const [pass, talk] = [fakeClock(t), await start()];
    await talk.ear.final(QUESTION);
    await talk.write(`${answer} And`);
    await talk.calls[0].end();
    await pass(1000);
    await talk.ear.partial("How big is");
    assert.ok(talk.calls[1].signal.aborted && talk.replies[0].options.signal.aborted);
    assert.equal(talk.all("interrupted").length, 1);
    await talk.ear.final("How big is a badger?");
    const history = [user(QUESTION), assistant(SENTENCES[0]), user("How big is a badger?")];
    assert.deepEqual(talk.replies[1].prompt, history);
    await settle(talk.replies[1].end());
    assert.deepEqual(await talk.finish(), history);
    assert.deepEqual(talk.spoken(), SENTENCES.slice(0, 2));
  });

  test("`interrupt` in the first sentence leaves a question with no answer", async () => {
    const talk = await start({ answer });
    talk.run.interrupt();
    await talk.ear.final(QUESTION);
    await settle(talk.run.interrupt());
    assert.deepEqual([talk.calls[0].signal.aborted, talk.all("interrupted").length], [true, 1]);
    await talk.ear.final("How big is a badger?");
    assert.deepEqual(talk.replies[1].prompt, [user(`${QUESTION}\n\nHow big is a badger?`)]);
    const history = [user(QUESTION), user("How big is a badger?"), assistant(answer)];
    assert.deepEqual(await talk.finish(), history);
  });

  test("with `bargeIn: false`, speech is answered after the reply", async (t) => {
    const [pass, talk] = [fakeClock(t), await midReply({ bargeIn: false })];
    await pass(1000);
    await talk.ear.partial("How big is");
    await talk.calls[1].end();
    assert.deepEqual(talk.spoken(), SENTENCES);
    await talk.ear.final("How big is a badger?");
    assert.deepEqual(talk.questions(), [QUESTION]);
    const history = [QUESTION, "How big is a badger?"].flatMap((q) => [user(q), assistant(answer)]);
    assert.deepEqual(await talk.finish(), history);
    assert.deepEqual(talk.all("interrupted"), []);
  });

  test("noise neither interrupts nor asks", async () => {
    const talk = await start();
    async function cough() {
      await talk.ear.partial("Thank you.");
      await talk.ear.final("");
    }
    await cough();
    await talk.ear.final("...");
    await talk.ear.final(QUESTION);
    await talk.write("They like");
    await cough();
    await talk.write(" rivers. ");
    await cough();
    await settle(talk.replies[0].end());
    assert.deepEqual(await talk.finish(), [user(QUESTION), assistant(SENTENCES[0])]);
    assert.deepEqual([talk.questions(), talk.all("interrupted")], [[QUESTION], []]);
  });

  test("a sound that gives no words holds the reply back only for a while", async (t) => {
    const [pass, talk] = [fakeClock(t), await start()];
    await talk.ear.final(QUESTION);
    await talk.ear.sound();
    await talk.write("They like rivers. ");
    assert.deepEqual(talk.spoken(), []);
    await pass(2000);
    assert.deepEqual(talk.spoken(), [SENTENCES[0]]);
  });

  test("a voice that ignores its signal holds the next reply back only for a while", async (t) => {
    const [pass, spoken] = [fakeClock(t), []];
    const talk = await start({ answer, speak: (text) => new Promise(() => spoken.push(text)) });
    await talk.ear.final(QUESTION);
    await settle(talk.run.send("And beavers?"));
    assert.equal(spoken.length, 1);
    await pass(1000);
    assert.equal(spoken.length, 2);
  });
});

describe("echo", () => {
  const echoes = [
    ["They like", "They like rivers. Some prefer the coast."],
    ["A family member.", "They like rivers."],
    ["Day light", "Day like reverse, sum prefer the ghost."],
    ["They like rivers and I", "They like rivers, you know. Some prefer"],
  ];
  for (const [partial, final] of echoes) {
    test(`"${final}" is the reply's own sound`, async () => {
      const talk = await midReply();
      await talk.ear.partial(partial);
      await talk.ear.final(final);
      assert.deepEqual(await talk.finish(), [user(QUESTION), assistant(answer)]);
      assert.equal(talk.all("heard").length, 1);
    });
  }

  const overlaps = [
    ["They like rivers. How big is a badger?", "How big is a badger?"],
    ["They like rivers. Stop!", "Stop!"],
    ["But why do they like rivers so much?", "But why do they like rivers so much?"],
    ["Why?", "Why?"],
    ["Tell me about the moon instead.", "Tell me about the moon instead."],
    ["What is the coast like in winter?", "What is the coast like in winter?"],
  ];
  for (const [heard, asked] of overlaps) {
    test(`"${heard}" interrupts with "${asked}"`, async () => {
      const talk = await midReply();
      await talk.ear.final(heard);
      assert.deepEqual([talk.questions(), talk.all("interrupted").length], [[QUESTION, asked], 1]);
    });
  }

  for (const [said, heard] of [
    ["One, two, three, four.", "1, 2, 3, 4."],
    ["It costs 1,250 dollars.", "It costs one thousand two hundred and fifty dollars."],
  ]) {
    test(`"${heard}" is the sound of "${said}"`, async () => {
      const talk = await start({ answer: said });
      await talk.ear.final(QUESTION);
      await talk.ear.final(heard);
      assert.deepEqual(await talk.finish(), [user(QUESTION), assistant(said)]);
    });
  }

  test("speech that has interrupted gets a turn, whatever its final says", async (t) => {
    const pass = fakeClock(t);
    for (const [final, asked] of [
      ["Some prefer the coast.", "Some prefer the coast."],
      ["", "How big is"],
    ]) {
      const talk = await midReply();
      await pass(1000);
      await talk.ear.partial("How big is");
      assert.equal(talk.all("interrupted").length, 1);
      await talk.ear.final(final);
      assert.deepEqual(talk.questions(), [QUESTION, asked]);
      assert.equal(talk.all("heard").at(-1).update.text, asked);
    }
  });
});

describe("the end", () => {
  const assertReleased = ({ ear, calls }) =>
    assert.ok([ear.options, ...calls].every(({ signal }) => signal.aborted));

  test("`stop` lets the turn finish, and a late iterator gets it all", async () => {
    const talk = await midReply({ isIterated: false });
    await settle(talk.run.stop());
    for (const call of talk.calls) await call.end();
    assert.deepEqual(await talk.run, [user(QUESTION), assistant(answer)]);
    let text = "";
    for await (const event of talk.run) text += event.type === "reply" ? event.text : "";
    assert.equal(text, answer);
  });

  test("leaving the loop silences the voice, and gives what was said", async () => {
    const talk = await midReply({ isIterated: false });
    for await (const _ of talk.run) break;
    assert.deepEqual(await talk.run, [user(QUESTION), assistant(SENTENCES[0])]);
    assertReleased(talk);
  });

  test("any of the three signals rejects the run with its reason", async () => {
    const nested = (name) => (options) => ({ [name]: options });
    for (const place of [(options) => options, nested("listen"), nested("generate")]) {
      const [controller, reason] = [new AbortController(), new Error("Enough.")];
      const talk = await midReply(place({ signal: controller.signal }));
      controller.abort(reason);
      await assert.rejects(talk.run, (error) => error === reason);
      assertReleased(talk);
      const late = await start(place({ signal: controller.signal }));
      await assert.rejects(late.run, (error) => error === reason);
      assert.equal(late.ear.options, undefined);
    }
  });

  const failure = new Error("It broke.");
  const ways = {
    throws() {
      throw failure;
    },
    rejects: () => Promise.reject(failure),
  };
  for (const name of ["retrieve", "speak"]) {
    for (const [way, broken] of Object.entries(ways)) {
      test(`a \`${name}\` that ${way} fails the run, and ends the listening`, async () => {
        const talk = await start({ answer, [name]: broken });
        await talk.ear.pause(QUESTION);
        await talk.ear.final(QUESTION);
        await assert.rejects(talk.run, (error) => error === failure);
        assertReleased(talk);
      });
    }
  }

  test("a failure of either model fails the run", async () => {
    for (const runOf of [(talk) => talk.ear.run, (talk) => talk.replies[0]]) {
      const talk = await start();
      await talk.ear.final(QUESTION);
      await talk.write("They like rivers. ");
      await settle(runOf(talk).fail(failure));
      await assert.rejects(talk.run, (error) => error === failure);
      assertReleased(talk);
    }
  });
});

test("a wrong option is refused by name, before anything is heard", async () => {
  const cases = [
    [{ transcriber: undefined }, /`transcriber` must be/],
    [{ chat: Promise.resolve() }, /`chat` must be the model that `loadChat` resolves to/],
    [{ source: new Float32Array(1) }, /`source`/],
    [{ messages: "Be brief." }, /`messages`/],
    [{ messages: [{ role: "robot", content: "" }] }, /role of message 0/],
    [{ retrieve: [] }, /`retrieve`/],
    [{ speak: "loud" }, /`speak`/],
    [{ bargeIn: "no" }, /`bargeIn`/],
    [{ listen: { endSilenceMs: -1 } }, /`endSilenceMs`/],
    [{ generate: { temperature: "hot" } }, /`temperature`/],
    [{ signal: new AbortController() }, /`signal`/],
  ];
  for (const [options, message] of cases) {
    const { run, ear } = await start(options);
    await assert.rejects(run, { code: "invalid-option", message });
    assert.equal(ear.options, undefined);
  }
  await assert.rejects(converse(), SottoError);
  const talk = await start({ retrieve: async () => [{ text: "A passage." }] });
  await talk.ear.final(QUESTION);
  await assert.rejects(talk.run, { code: "invalid-option", message: /result of `retrieve`/ });
});
