// `transcribe`: what it takes, its options, and what it refuses.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { convert, speech, words } from "../support/index.mjs";
import {
  assertCoded,
  assertNear,
  assertOrdered,
  assertSays,
  OTHER,
  SHORT,
  withTranscriber,
} from "../support/transcriber.mjs";

const short = await speech(SHORT);
const german = await speech("Guten Morgen. Ich habe eine Frage.", { voice: "de" });
const { app, inPage, assertServes } = await withTranscriber();

let files = 0;
const served = (content) => app.mount(`/file-${files++}`, content);
const transcribe = (content, options) =>
  inPage(({ model }, call) => model.transcribe(...call), [served(content), options]);
const failureOfFile = (content, options) =>
  inPage(
    ({ model, failureOf }, call) => failureOf(model.transcribe(...call)),
    [served(content), options],
  );

test("`onWaveform` gets a peak for each tenth of a second, of any channel", async () => {
  const peaks = await inPage(async ({ model }) => {
    // A tenth is not a whole number of samples, and the last one is half there.
    const buffer = new AudioBuffer({ length: 22_601, sampleRate: 11_025, numberOfChannels: 2 });
    buffer.getChannelData(0)[1200] = 0.25;
    buffer.getChannelData(1)[22_600] = -0.5;
    const peaks = [];
    await model.transcribe(buffer, { onWaveform: (more) => peaks.push(...more) });
    return peaks;
  });
  assert.deepEqual(peaks, Array(21).fill(0).with(1, 0.25).with(20, 0.5));
});

test("every kind of input gives the same words and duration", async () => {
  const transcripts = await inPage(async ({ model, blobOf, bufferOf, samplesOf }) => {
    const blob = await blobOf("/short.wav");
    const mono = await bufferOf("/short.wav", 44100);
    const stereo = new AudioBuffer({ length: mono.length, sampleRate: 44100, numberOfChannels: 2 });
    stereo.copyToChannel(mono.getChannelData(0), 1);
    const frame = document.body.appendChild(document.createElement("iframe")).contentWindow;
    return Promise.all([
      model.transcribe(blob),
      model.transcribe(new File([blob], "wrong.mp3", { type: "audio/mpeg" })),
      model.transcribe(new URL("/short.wav", location.href)),
      model.transcribe("short.wav"),
      model.transcribe(URL.createObjectURL(blob)),
      model.transcribe(await blob.arrayBuffer()),
      model.transcribe(new Uint8Array(await new Blob(["xyz", blob]).arrayBuffer(), 3)),
      model.transcribe(stereo),
      model.transcribe(await samplesOf("/short.wav")),
      model.transcribe(await samplesOf("/short.wav", 48000), { sampleRate: 48000 }),
      model.transcribe(new frame.Float32Array(await samplesOf("/short.wav"))),
    ]);
  });
  const seconds = ((await readFile(short)).length - 44) / 2 / 22050;
  for (const transcript of transcripts) {
    assertSays(transcript, SHORT);
    assertNear(transcript.duration, seconds, 0.001);
    assert.equal(transcript.language, "en");
  }
});

for (const [name, extension, args] of [
  ["MP3", "mp3", "-ar 44100 -ac 2"],
  ["MP4 video", "mp4", "-f lavfi -i color=s=32x32:r=5:d=2 -c:v mpeg4"],
  ["WebM", "webm", "-c:a libopus"],
  ["5.1 FLAC at 96 kHz", "flac", "-ac 6 -ar 96000"],
  ["8 kHz WAV", "wav", "-ar 8000"],
  ["speech 30 dB quieter", "wav", "-af volume=-30dB"],
  ["FLAC in Ogg", "oga", "-c:a flac"],
]) {
  test(`it hears ${name}`, async () => {
    assertSays(await transcribe(await convert(short, extension, args.split(" "))), SHORT);
  });
}

test("a clip under a second gives its word", async () => {
  assertSays(await transcribe(await speech("Yes.")), "yes");
});

test("silence gives no text, with or without `vad`", async () => {
  for (const vad of [true, false]) {
    const { text, segments, duration } = await inPage(
      ({ model, silence }, vad) => model.transcribe(silence(3), { vad }),
      vad,
    );
    assert.deepEqual([text, segments, duration], ["", [], 3]);
  }
});

test("audio over 30 seconds loses and doubles no word, and reports its progress", async () => {
  const said = [
    "Everything you say is turned into text on your own computer, so you do not have to share it.",
    SHORT,
    "Please let me know if you have any questions.",
    OTHER,
    "It is very important to understand the problem.",
    "We are going to talk about the future.",
    "Welcome to the United States of America.",
    "I hope you have a wonderful day.",
    "Thank you for listening.",
    "You do not have to worry about your privacy.",
  ];
  const url = served(await speech(said.join(' <break time="1s"/> ')));
  const { parts, result, progress } = await inPage(async ({ model, follow }, url) => {
    const progress = [];
    const run = model.transcribe(url, { onProgress: (report) => progress.push(report) });
    return { ...(await follow(run).done), progress };
  }, url);
  const { duration, segments } = result;
  assert.ok(duration > 33);
  assertSays(result, said);
  assert.deepEqual(parts, segments);
  assertOrdered(segments, duration);
  assertNear(segments.at(-1).end, duration, 2);

  const seconds = progress.map((report) => report.seconds);
  assert.ok(seconds.every((value, index) => value >= (seconds[index - 1] ?? 0)));
  assert.ok(seconds.some((value) => value > 10 && value < 31));
  assert.deepEqual(progress.at(-1), { seconds: duration, totalSeconds: duration });
  for (const { totalSeconds } of progress) assertNear(totalSeconds, duration, 0.001);
});

test("words have times in the source, and probabilities, only when asked for", async () => {
  const late = await convert(short, "wav", ["-af", "adelay=40000"]);
  const { segments, duration } = await transcribe(late, { wordTimestamps: true });
  const timed = segments.flatMap((segment) => segment.words);
  assert.deepEqual(
    timed.map(({ text }) => words(text).join()),
    words(SHORT),
  );
  assertOrdered(timed, duration);
  assertNear(timed[0].start, 40, 0.3);
  assertNear(timed.at(-1).end, duration, 0.7);
  assert.ok(timed.every(({ probability }) => probability > 0 && probability <= 1));
  assert.deepEqual(Object.keys((await transcribe(late)).segments[0]), ["text", "start", "end"]);
});

test("another language is detected and kept, or translated on request", async () => {
  const heard = await transcribe(german);
  assert.equal(heard.language, "de");
  assert.match(heard.text, /guten morgen/i);
  const translated = await transcribe(german, { task: "translate" });
  assert.equal(translated.language, "de");
  assert.match(translated.text, /good morning/i);
});

test("a language may be spelt in several ways, and overrides detection", async () => {
  for (const language of ["de", "de-DE", "DE", "German"]) {
    const result = await inPage(
      ({ model, silence }, language) => model.transcribe(silence(1), { language }),
      language,
    );
    assert.equal(result.language, "de");
  }
  assert.equal((await transcribe(german, { language: "Dutch" })).language, "nl");
});

test("a prompt chooses a spelling, for its own call only", async () => {
  const name = await speech("My name is Kathryn.");
  const before = await transcribe(name);
  for (const prompt of ["Catherine", "Kathryn"]) {
    assertSays(await transcribe(name, { prompt }), `My name is ${prompt}`);
  }
  assert.deepEqual(await transcribe(name), before);
});

test("`beamSize` decodes several sequences at once", async () => {
  const sequences = () => inPage(async ({ model }) => (await model.stats()).meanBatchSize);
  const before = await sequences();
  assertSays(await transcribe(short, { beamSize: 5 }), SHORT);
  assert.ok((await sequences()) > before);
});

const wav = await readFile(short);
for (const [name, content, options, code, advice] of [
  ["an empty file", new Uint8Array(0), {}, "empty-audio", /Check that the recording/],
  [
    "a file that is cut in its header",
    wav.subarray(0, 30),
    {},
    "damaged-audio",
    /download it again/,
  ],
  ["a file that is not audio", Buffer.from("Dear diary"), {}, "unsupported-audio", /WAV, MP3/],
  ["a missing file", (_, response) => response.writeHead(404).end(), {}, "network", /address/],
  ["an unknown language", short, { language: "Klingon" }, "unknown-language", /Klingon.*"de"/],
]) {
  test(`${name} gives ${code}, and the next call is served`, async () => {
    assertCoded(await failureOfFile(content, options), code, advice);
    await assertServes();
  });
}

test("unusable samples are refused, and the next call is served", async () => {
  const [nan, infinite, none, ...others] = await inPage(async ({ model, failureOf, samplesOf }) => {
    const samples = await samplesOf("/short.wav");
    const spoilt = [Number.NaN, Infinity].map((value) => samples.with(24_000, value));
    const inputs = [...spoilt, new Float32Array(), new Int16Array(9), [0, 1], null];
    return Promise.all(inputs.map((input) => failureOf(model.transcribe(input))));
  });
  assertCoded(nan, "invalid-audio", /NaN.*1\.500 s.*finite/);
  assertCoded(infinite, "invalid-audio", /finite/);
  assertCoded(none, "empty-audio", /Check/);
  for (const failure of others) assertCoded(failure, "invalid-audio", /Give it a Blob/);
  await assertServes();
});

test("resizable, shared and detached arrays give a result or a coded error", async () => {
  const { results, failures } = await inPage(async ({ model, blobOf, samplesOf, failureOf }) => {
    const file = new Uint8Array(await (await blobOf("/short.wav")).arrayBuffer());
    const samples = await samplesOf("/short.wav");
    const resizable = (size) => new ArrayBuffer(size, { maxByteLength: 2 * size });
    // A page that is not isolated has shared memory only through WebAssembly.
    const shared = () => new WebAssembly.Memory({ initial: 9, maximum: 9, shared: true }).buffer;
    const copies = [resizable, shared].flatMap((make) =>
      [file, samples].map((data) => {
        const copy = new data.constructor(make(data.byteLength), 0, data.length);
        copy.set(data);
        return copy;
      }),
    );
    const detached = [file.slice(), samples.slice()];
    structuredClone(null, { transfer: detached.map(({ buffer }) => buffer) });
    const transcribeAll = (inputs) => inputs.map((input) => model.transcribe(input));
    return {
      results: await Promise.all(transcribeAll([...copies, copies[0].buffer, copies[2].buffer])),
      failures: await Promise.all(transcribeAll([...detached, detached[0].buffer]).map(failureOf)),
    };
  });
  for (const result of results) assertSays(result, SHORT);
  for (const failure of failures) assertCoded(failure, "empty-audio", /detached/);
});

test("a name that plainly means an option is refused, and any other is ignored", async () => {
  const meant = { lang: "language", word_timestamps: "wordTimestamps", num_beams: "beamSize" };
  for (const [typed, name] of Object.entries(meant)) {
    const failure = await failureOfFile(short, { [typed]: 1 });
    assertCoded(failure, "invalid-option", new RegExp(`\`${typed}\`.*\`${name}\``));
  }
  assertSays(await transcribe(short, { max_tokens: 5, hub: "/hub", colour: "red" }), SHORT);
});

test("a bad option is named", async () => {
  const bad = { task: "summarise", beamSize: 1.5, sampleRate: 16, vad: "no", signal: {} };
  for (const [name, value] of Object.entries(bad)) {
    const failure = await failureOfFile(short, { [name]: value });
    assertCoded(failure, "invalid-option", new RegExp(`^\`${name}\` must be`));
  }
});
