// `sotto transcribe`.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { cacheModelFile, convert, speech, words } from "../support/index.mjs";
import { randomLlm } from "../support/random-llm.mjs";
import { randomWhisper } from "../support/random-whisper.mjs";
import { Shell } from "../support/shell.mjs";

const SPOKEN = "Thank you very much for your time.";
const wav = await speech(SPOKEN);
const FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"];
const [config] = await Promise.all(
  FILES.map((file) => cacheModelFile("openai/whisper-tiny", file)),
);

const host = new Shell({ after });
await host.says(["convert", dirname(config)]);
const TINY = host.path("whisper-tiny-q8.gguf");
const transcribe = (line) => ["transcribe", ...line.split(" "), "--model", TINY];

/** A folder with `a.wav`, and for each name a file that ffmpeg makes of it with some arguments. */
async function withSpeech(t, encodings = {}) {
  const shell = new Shell(t);
  shell.write("a.wav", readFileSync(wav));
  for (const [name, args] of Object.entries(encodings)) {
    shell.write(name, readFileSync(await convert(wav, name.replace(/.*\./, ""), args)));
  }
  return shell;
}

test("converted whisper-tiny is small, and transcribes a file or a pipe", async (t) => {
  const shell = await withSpeech(t);
  assert.ok(statSync(TINY).size < 47_000_000);
  assert.equal(await shell.says(transcribe("a.wav")), `${SPOKEN}\n`);
  const line = `cat a.wav | "$0" "$1" transcribe /dev/stdin -m "$2"`;
  const { spawnargs, ended } = shell.sotto("--version");
  await ended;
  const piped = shell.spawn("/bin/sh", ["-c", line, ...spawnargs.slice(0, 2), TINY], {
    env: { PATH: process.env.PATH },
  });
  assert.equal((await piped.ended).stdout, `${SPOKEN}\n`);
});

test("a folder's audio is read in each format, and a bad file stops no other", async (t) => {
  const shell = await withSpeech(t, {
    "in/1.mp3": [],
    "in/2.m4a": ["-ac", "2", "-ar", "48000"],
    "in/3.flac": [],
    "in/4.ogg": [],
    "in/5.opus": [],
    "in/10.mka": ["-c:a", "alac"],
    "in/more/a.aiff": [],
  });
  for (const name of ["notes.txt", "._1.mp3", "6.wav"]) shell.write(`in/${name}`, "some text");
  const said = await shell.refuses(
    transcribe("in a.wav -l EN-us"),
    /^sotto: cannot transcribe in\/6\.wav.*\n$/,
  );
  const names = ["1.mp3", "2.m4a", "3.flac", "4.ogg", "5.opus", "6.wav", "10.mka", "more/a.aiff"];
  const part = (path) => `==> ${path} <==\n${path === "in/6.wav" ? "" : `${SPOKEN}\n`}`;
  assert.equal(said, [...names.map((name) => `in/${name}`), "a.wav"].map(part).join(""));
});

test("`--format` gives subtitles and JSON, on stdout or in a folder", async (t) => {
  const shell = await withSpeech(t, { "b.flac": [] });
  const cue = (mark) => `00:00:0\\d${mark}\\d{3} --> 00:00:0\\d${mark}\\d{3}\n${SPOKEN}\n`;
  assert.match(await shell.says(transcribe("a.wav --format SRT")), new RegExp(`^1\n${cue(",")}`));
  assert.equal(
    await shell.says(transcribe("a.wav b.flac -f vtt -o out")),
    "out/a.vtt\nout/b.vtt\n",
  );
  assert.match(`${shell.read("out/b.vtt")}`, new RegExp(`^WEBVTT\n\n.*${cue("\\.")}`, "s"));
  const lines = (await shell.says(transcribe("a.wav b.flac --format json"))).trim().split("\n");
  const seen = lines
    .map((line) => JSON.parse(line))
    .map((it) => [it.file, it.text, it.segments[0].words.length]);
  assert.deepEqual(seen, [
    ["a.wav", SPOKEN, 7],
    ["b.flac", SPOKEN, 7],
  ]);
});

test("joined files are transcribed past one window", async (t) => {
  const padded = ["-af", "apad=pad_dur=30"];
  const shell = await withSpeech(t, {
    "a.mp3": padded,
    "b.mp3": ["-ar", "16000"],
    "b.wav": padded,
  });
  shell.write("mp3s", Buffer.concat([shell.read("a.mp3"), shell.read("b.mp3")]));
  shell.write("wavs", Buffer.concat([shell.read("b.wav"), shell.read("a.wav")]));
  for (const name of ["mp3s", "wavs"]) {
    assert.deepEqual(words(await shell.says(transcribe(name))), words(`${SPOKEN} ${SPOKEN}`));
  }
});

test("the language and the task reach the model", async (t) => {
  const shell = new Shell(t);
  shell.write(
    "de.wav",
    readFileSync(await speech("Guten Morgen. Ich habe eine Frage.", { voice: "de" })),
  );
  assert.match(
    await shell.says(transcribe("de.wav --language de-DE --task Translate")),
    /^Good morning/,
  );
  shell.write("random", randomWhisper("f32"));
  await shell.refuses("transcribe de.wav --language French --model random", /does not know French/);
});

test("a file that is cut short gives its text and an error", async (t) => {
  const shell = await withSpeech(t, { "long.wav": ["-af", "apad=pad_dur=10"] });
  shell.write("cut.wav", shell.read("long.wav").subarray(0, shell.read("long.wav").length / 2));
  assert.equal(
    await shell.refuses(transcribe("cut.wav"), /cut\.wav: the audio from .* is damaged/),
    `${SPOKEN}\n`,
  );
});

test("bad input is refused", async (t) => {
  const shell = await withSpeech(t, { "a.mkv": ["-c:a", "ac3"] });
  shell.write("empty.wav", "");
  shell.write("llm", randomLlm("phi"));
  for (const [line, cause] of [
    ["a.mkv", /AC-3/],
    ["empty.wav", /empty/],
    ["a.wav missing.wav", /cannot transcribe missing\.wav/],
    ["llm", /no audio files/],
    ["a.wav --language Klingon", /knows no language "Klingon"/],
    ["a.wav --task summarise", /transcribe\|translate/],
    ["a.wav --format doc", /txt\|srt\|vtt\|json/],
  ]) {
    assert.equal(await shell.refuses(transcribe(line), cause), "");
  }
  await shell.refuses("transcribe a.wav --model llm", /not Whisper/);
});
