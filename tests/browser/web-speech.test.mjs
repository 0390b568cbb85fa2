// `sotto/web-speech` against the Web Speech API's specification.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, test } from "node:test";
import { fileURLToPath } from "node:url";
import { serveHub } from "../../scripts/lib/hub.mjs";
import { convert, launch, SAMPLE } from "../support/index.mjs";

const path = (file) => fileURLToPath(new URL(file, import.meta.url));
const OPENING = ["start", "audiostart", "soundstart", "speechstart"];
const CLOSING = ["speechend", "soundend", "audioend"];
// A busy machine drops a little of a track's audio, so any of these will do.
const HEARD = /you say|into text|your own|computer/i;

const gate = {};
const opened = new Promise((resolve) => Object.assign(gate, { open: resolve }));
const app = await launch({
  microphone: await convert(SAMPLE.audio, "wav"),
  mounts: {
    "/page.mjs": path("../support/page.mjs"),
    "/kit.mjs": path("../support/recognition.mjs"),
    // Its first clause, which has no pause.
    "/speech.ogg": await convert(SAMPLE.audio, "ogg", ["-t", "3.7"]),
    "/gated": (...exchange) => opened.then(() => serveHub(...exchange)),
    "/open-gate": (_, response) => gate.open(response.end()),
  },
});
await app.page.mouse.click(1, 1);
const kit = await app.page.evaluateHandle(async () => ({ ...(await import("/kit.mjs")) }));

afterEach(() => assert.deepEqual(app.errors.splice(0), []));
after(() => app.close());

test("attributes, phrases and arguments are as WebIDL has them", async () => {
  const seen = await kit.evaluate(async (kit) => {
    const { SpeechRecognition, SpeechRecognitionPhrase } = kit;
    const it = new SpeechRecognition();
    const defaults = [it.lang, it.continuous, it.interimResults, it.maxAlternatives, it.onend];
    Object.assign(it, { continuous: 1, phrases: [new SpeechRecognitionPhrase("Sotto")] });
    const ended = kit.speaker().track;
    ended.stop();
    const video = document.createElement("canvas").captureStream().getTracks()[0];
    const attempts = [
      () => it.phrases.push("Sotto"),
      () => new SpeechRecognitionPhrase("Sotto", 11),
      () => it.start(null),
      () => it.start(ended),
      () => it.start(video),
      () => SpeechRecognition.available({}),
      () => SpeechRecognition.available({ langs: ["not a tag"] }),
      () => SpeechRecognition.install({ langs: ["en_US"] }),
    ].map(async (attempt) => attempt());
    const errors = (await Promise.allSettled(attempts)).map(({ reason }) => reason?.name);
    return { defaults, set: [it.continuous, it.phrases.length, it.phrases[0].boost], errors };
  });
  assert.deepEqual(seen, {
    defaults: ["", false, false, 1, null],
    set: [true, 1, 1],
    errors: [
      ...["TypeError", "SyntaxError", "TypeError", "InvalidStateError", "InvalidStateError"],
      ...["TypeError", "SyntaxError", "SyntaxError"],
    ],
  });
});

test("each failure is an error and then an end, and a refusal downloads nothing", async () => {
  const logs = await kit.evaluate(async ({ configure, recognizer }) => {
    async function attempt(attributes, refusal) {
      const { recognition, log, next } = recognizer(attributes);
      const refuse = () => Promise.reject(new DOMException("No.", refusal));
      if (refusal) navigator.mediaDevices.getUserMedia = refuse;
      recognition.start();
      await next("end");
      delete navigator.mediaDevices.getUserMedia;
      return log.filter((type) => !type.startsWith("sound"));
    }
    configure({ hub: "/hub" });
    const logs = [
      await attempt({}, "NotAllowedError"),
      await attempt({}, "NotFoundError"),
      await attempt({ lang: "tlh" }),
      await attempt({ lang: "tlh", processLocally: true }),
    ];
    document.documentElement.lang = "tlh";
    logs.push(await attempt({}));
    document.documentElement.lang = "";
    configure({ hub: "/nowhere" });
    return [...logs, await attempt({})];
  });
  assert.deepEqual(logs, [
    ["error not-allowed", "end"],
    ["error audio-capture", "end"],
    ["error language-not-supported", "end"],
    ["error service-not-allowed", "end"],
    ["error language-not-supported", "end"],
    ["start", "audiostart", "audioend", "error network", "end"],
  ]);
  assert.ok(!app.requests.some(({ path }) => path.startsWith("/hub")));
});

test("words that are said while the model downloads are recognized", async () => {
  const seen = await kit.evaluate(async ({ SpeechRecognition, configure, recognizer, speaker }) => {
    const phases = new Set();
    configure({ hub: "/gated", device: "cpu", onProgress: ({ phase }) => phases.add(phase) });
    const status = (processLocally) =>
      SpeechRecognition.available({ langs: ["en-US"], processLocally });
    const statuses = [await status(false), await status(true)];
    const [{ recognition, log, results, next }, { track, play }] = [
      recognizer({ lang: "en-US", continuous: true, unspokenPunctuation: true }),
      speaker(),
    ];
    recognition.start(track);
    await next("start");
    await play("/speech.ogg");
    recognition.stop();
    await next("audioend");
    statuses.push(await status(true));
    await Promise.all([next("end"), fetch("/open-gate")]);
    statuses.push(await status(true));
    return { statuses, phases: [...phases], log, results, state: track.readyState };
  });
  assert.deepEqual(seen.statuses, ["available", "downloadable", "downloading", "available"]);
  assert.ok(seen.phases.includes("download"));
  const text = seen.results
    .at(-1)
    .list.map(({ transcript }) => transcript)
    .join("");
  assert.match(text, HEARD);
  assert.match(text, /[.,]$/);
  assert.ok(!seen.log.includes("interim"));
  assert.deepEqual([seen.log.at(-1), seen.state], ["end", "live"]);
});

test("events and results come in their order, whichever way a session ends", async () => {
  const seen = await kit.evaluate(async ({ recognizer, speaker, until }) => {
    const [voice, quiet] = [speaker(), speaker()];
    const sessions = {
      single: recognizer({ lang: "en" }),
      continuous: recognizer({ lang: "en", continuous: true, interimResults: true }),
      aborted: recognizer({ lang: "en", interimResults: true }),
      silent: recognizer(),
      stopped: recognizer({ continuous: true }),
    };
    const { single, continuous, aborted, silent, stopped } = sessions;
    const ends = Object.values(sessions).map(({ next }) => next("end"));
    aborted.recognition.onresult = function () {
      this.abort();
    };
    stopped.recognition.onaudiostart = () => stopped.recognition.stop();
    for (const { recognition } of [single, continuous, aborted]) recognition.start(voice.track);
    for (const { recognition } of [silent, stopped]) recognition.start(quiet.track);
    await until(() => Object.values(sessions).every(({ log }) => log.length > 0));
    await voice.play("/speech.ogg");
    await ends[0];
    await voice.play("/speech.ogg");
    voice.track.stop();
    await Promise.all(ends);
    return JSON.parse(JSON.stringify(sessions));
  });
  const { single, continuous, aborted, silent, stopped } = seen;
  assert.deepEqual(single.log, [...OPENING, ...CLOSING, "final", "end"]);
  assert.deepEqual(aborted.log, [...OPENING, "interim", ...CLOSING, "end"]);
  assert.deepEqual(silent.log, ["start", "audiostart", "audioend", "error no-speech", "end"]);
  assert.deepEqual(stopped.log, ["start", "audiostart", "audioend", "nomatch", "end"]);
  const [{ transcript, confidence }] = single.results[0].list;
  assert.match(transcript, HEARD);
  assert.match(transcript, /^\w[\w' ]+$/);
  assert.ok(confidence > 0.3 && confidence <= 1);

  const others = continuous.log.filter((type) => !["interim", "final", "nomatch"].includes(type));
  assert.deepEqual(others, [...OPENING, ...CLOSING, "end"]);
  assert.doesNotMatch(continuous.log.join(), /(start|final),final/);
  let before = [];
  for (const { resultIndex, list } of continuous.results) {
    const finals = before.filter(({ isFinal }) => isFinal);
    assert.deepEqual(list.slice(0, resultIndex), finals);
    before = list;
  }
  assert.ok(before.length >= 2 && before.every(({ isFinal }) => isFinal));
  assert.ok(before.slice(1).every(({ transcript }) => /^ \w/.test(transcript)));
});

test("the microphone closes, and a recognizer starts again only once it has ended", async () => {
  const seen = await kit.evaluate(async ({ recognizer }) => {
    const [{ mediaDevices }, tracks] = [navigator, []];
    mediaDevices.getUserMedia = async (constraints) => {
      const stream = await MediaDevices.prototype.getUserMedia.call(mediaDevices, constraints);
      tracks.push(...stream.getTracks());
      return stream;
    };
    const { recognition, log, next } = recognizer({ lang: "en" });
    const again = async () => recognition.start();
    recognition.stop();
    recognition.abort();
    recognition.start();
    recognition.abort();
    const refusal = await again().catch(({ name }) => name);
    await next("end");
    const early = log.splice(0);
    recognition.start();
    await next("speechstart");
    recognition.stop();
    await next("end");
    return { refusal, early, log, states: tracks.map(({ readyState }) => readyState) };
  });
  assert.deepEqual(
    [seen.refusal, seen.early, seen.states],
    ["InvalidStateError", ["end"], ["ended"]],
  );
  assert.match(seen.log.join(), new RegExp(`^${[...OPENING, ...CLOSING]},(final|nomatch),end$`));
});

test("install and available know the model's languages", async () => {
  // Each entry has a code, an English name, and other codes and names.
  const source = readFileSync(path("../../crates/tasks/src/asr/languages.rs"), "utf8");
  const [, table] = /LANGUAGES: &str = "(.*?)"/s.exec(source);
  const langs = table.split(/[\s\\;,]+/).filter((it) => /^[a-z]{2,3}$/.test(it) && it !== "yue");
  assert.ok(langs.length >= 99);
  const seen = await kit.evaluate(async ({ SpeechRecognition, configure }, langs) => {
    const ask = async (langs) => [
      await SpeechRecognition.install({ langs }),
      await SpeechRecognition.available({ langs }),
    ];
    const seen = [await ask(langs), await ask(["en", "tlh"]), await ask([])];
    configure({ model: "openai/whisper-tiny.en", hub: "/hub", device: "cpu" });
    return [...seen, await ask(["en-GB"]), await ask(["de-DE"])];
  }, langs);
  const [yes, no] = [
    [true, "available"],
    [false, "unavailable"],
  ];
  assert.deepEqual(seen, [yes, no, no, yes, no]);
});

test("a worker of the page's own transcribes, and is told why it has no microphone", async () => {
  const script = `
    import { loadTranscriber } from "/sotto/index.js";
    const transcriber = await loadTranscriber(undefined, { hub: "/gated", device: "cpu" });
    const { text } = await transcriber.transcribe("/speech.ogg");
    const { code, message } = await transcriber.listen().catch((error) => error);
    postMessage({ text, code, message });`;
  const seen = await app.page.evaluate(
    (url) =>
      new Promise((resolve, reject) => {
        const worker = new Worker(url, { type: "module" });
        Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject });
      }),
    app.mount("/own-worker.js", Buffer.from(script)),
  );
  assert.match(seen.text, HEARD);
  assert.equal(seen.code, "microphone-unavailable");
  assert.match(seen.message, /a worker cannot open one.*async iterable/);
});
