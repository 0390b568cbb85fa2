// The default voice of `converse`, against a fake of the Web Speech API. It needs no browser.

import assert from "node:assert/strict";
import { afterEach, test } from "node:test";
import { APPLE_VOICES, IPHONE, installIosSpeech } from "../support/ios-speech.mjs";
import { assistant, fakeClock, settle, start, user } from "../support/voice.mjs";

const voice = (name, lang, localService = true) => ({
  name,
  voiceURI: name,
  lang,
  localService,
  default: false,
});
const CLOUD = { ...voice("Cloud", "en-US", false), default: true };
const VOICES = [CLOUD, voice("Anna", "de-DE"), voice("Ben", "en_GB"), voice("Mei", "zh-CN")];

function install(voices) {
  const synthesis = { voices, utterances: [], empty: [], cancelled: 0, speaking: false };
  globalThis.speechSynthesis = Object.assign(synthesis, {
    getVoices: () => synthesis.voices,
    speak: (utterance) => synthesis[utterance.text ? "utterances" : "empty"].push(utterance),
    cancel: () => synthesis.cancelled++,
  });
  globalThis.SpeechSynthesisUtterance = class {
    constructor(text) {
      this.text = text;
    }
  };
  return synthesis;
}

afterEach(() => {
  delete globalThis.speechSynthesis;
  delete globalThis.SpeechSynthesisUtterance;
});

async function ask(answer, listen) {
  const talk = await start({ answer, listen, speak: null });
  await settle(talk.run.send("Hello?"));
  return talk;
}

test("it is a local voice that fits the language and the script", async (t) => {
  fakeClock(t);
  const cases = [
    ["Good day.", "en-US", "Ben"],
    ["Guten Tag.", "German", "Anna"],
    ["你好。", "en", "Mei"],
  ];
  for (const [answer, language, name] of cases) {
    const { utterances } = install(VOICES);
    await ask(answer, { language });
    assert.deepEqual([utterances[0].text, utterances[0].voice.name], [answer, name]);
  }
});

test("it goes on after a sentence's end or error, and an interruption cancels it", async (t) => {
  fakeClock(t);
  const synthesis = install(VOICES);
  const talk = await ask("**One** first. Two. Three. Four.");
  await settle(synthesis.utterances[0].onend());
  await settle(synthesis.utterances[1].onerror());
  await settle(talk.run.interrupt());
  const texts = synthesis.utterances.map(({ text }) => text);
  assert.deepEqual([texts, synthesis.cancelled], [["One first.", "Two.", "Three."], 1]);
});

test("it waits for a list of voices that comes late", async (t) => {
  const [pass, synthesis] = [fakeClock(t), install([])];
  await ask("Good day.", { language: "en" });
  synthesis.voices = VOICES;
  await pass(100);
  assert.equal(synthesis.utterances[0].voice.name, "Ben");
});

for (const [name, voices, utterances] of [
  ["no speech synthesis", undefined, undefined],
  ["no voices", [], 0],
  ["only a network's voice", [CLOUD], 0],
  ["a voice that never reports", VOICES, 2],
]) {
  test(`with ${name}, the text still flows`, async (t) => {
    const [pass, synthesis] = [fakeClock(t), voices && install(voices)];
    const talk = await ask("One. Two.");
    assert.equal(talk.all("sentence").length, 2);
    await pass(7000);
    assert.deepEqual(await talk.finish(), [user("Hello?"), assistant("One. Two.")]);
    assert.equal(synthesis?.utterances.length, utterances);
    assert.ok((synthesis?.empty ?? []).every(({ voice }) => voice?.localService));
  });
}

test("a sentence that is queued and never begins is given up", async (t) => {
  const [pass, synthesis] = [fakeClock(t), Object.assign(install(VOICES), { pending: true })];
  const talk = await ask("One.");
  await pass(2900);
  assert.equal(talk.all("turn").length, 0);
  await pass(200);
  assert.deepEqual([talk.all("turn").length, synthesis.cancelled], [1, 1]);
});

const WITH_DEFAULT_VOICE = { answer: "One. Two.", speak: null };

function onIphone(t, voices = APPLE_VOICES) {
  const before = Object.getOwnPropertyDescriptor(globalThis, "navigator");
  const value = { userAgent: IPHONE, languages: ["en-US"] };
  Object.defineProperty(globalThis, "navigator", { value, configurable: true });
  t.after(() => {
    if (before) Object.defineProperty(globalThis, "navigator", before);
    else delete globalThis.navigator;
  });
  return installIosSpeech(voices);
}

for (const [name, listed] of [
  ["", APPLE_VOICES],
  [", even before the voices are listed", []],
]) {
  test(`on iOS, a call from a click unlocks speech${name}`, async (t) => {
    const [pass, ios] = [fakeClock(t), onIphone(t, listed)];
    const talk = await ios.inGesture(() => start(WITH_DEFAULT_VOICE));
    ios.voices = APPLE_VOICES;
    await talk.ear.final("Hello?");
    await pass(1000);
    assert.deepEqual(ios.said, ["Samantha: One.", "Samantha: Two."]);
  });
}

test("on iOS, a refused reply passes at once and is kept, and `send` from a click unlocks", async (t) => {
  const [pass, ios] = [fakeClock(t), onIphone(t)];
  const talk = await ask("One. Two.");
  await pass(300);
  assert.deepEqual([ios.said, talk.all("sentence").length, talk.all("turn").length], [[], 2, 1]);
  await settle(ios.inGesture(() => talk.run.send("Again?")));
  await pass(1000);
  assert.deepEqual(ios.said, ["Samantha: One.", "Samantha: Two."]);
  const reply = assistant("One. Two.");
  assert.deepEqual(await talk.finish(), [user("Hello?"), reply, user("Again?"), reply]);
});

test("unlocking leaves speech under way alone, and is not done for the app's own voice", async (t) => {
  const [pass, ios] = [fakeClock(t), onIphone(t)];
  await ios.inGesture(() => start());
  assert.equal(ios.isUnlocked, false);
  ios.inGesture(() => speechSynthesis.speak(new SpeechSynthesisUtterance("Welcome.")));
  await ios.inGesture(() => start(WITH_DEFAULT_VOICE));
  assert.equal(speechSynthesis.pending, false);
  await pass(300);
  assert.deepEqual(ios.said, ["default: Welcome."]);
});

test("a novelty voice is chosen only where its language has no other", async (t) => {
  fakeClock(t);
  const apple = (...names) => APPLE_VOICES.filter(({ name }) => names.includes(name));
  const cases = [
    [APPLE_VOICES, "Samantha"],
    [apple("Albert", "Eddy", "Daniel"), "Daniel"],
    [apple("Albert", "Eddy", "Alex", "Daniel"), "Alex"],
    [apple("Albert", "Anna"), "Albert"],
    // Chromium gives names in place of identifiers.
    [[voice("Bad News", "en-US"), voice("Flo (English (US))", "en-US"), VOICES[2]], "Ben"],
  ];
  for (const [voices, name] of cases) {
    const { utterances } = install(voices);
    await ask("Good day.", { language: "en-US" });
    assert.equal(utterances[0].voice.name, name);
  }
});
