import * as is from "../options.js";
import type { ListenOptions, SpeechOptions, TranscribeOptions } from "./types.js";

export const DEFAULT_SAMPLE_RATE = 16_000;

const VOCABULARY = { phrases: 1000, characters: 100 };

/** Blank entries, as from a text box's empty lines, do not count. */
const vocabulary: is.Check<readonly string[]> = {
  expected:
    `an array of at most ${VOCABULARY.phrases} words or phrases, ` +
    `each a string of at most ${VOCABULARY.characters} characters`,
  read(value) {
    if (!["Array", "Set"].includes(is.kindOf(value))) return undefined;
    const given = Array.from(value as Iterable<unknown>);
    if (!given.every((phrase) => typeof phrase === "string")) return undefined;
    const phrases = new Set(given.map((phrase) => phrase.toWellFormed().normalize().trim()));
    phrases.delete("");
    const fits = [...phrases].every(({ length }) => length <= VOCABULARY.characters);
    return fits && phrases.size <= VOCABULARY.phrases ? [...phrases] : undefined;
  },
};

const SPEECH: is.Checks<SpeechOptions> = {
  language: is.text(100),
  task: is.oneOf("transcribe", "translate"),
  prompt: is.text(100_000),
  vocabulary,
  sampleRate: is.number(1000, 768_000),
  wordTimestamps: is.flag,
  vad: is.flag,
  signal: is.abortSignal,
};

export const TRANSCRIBE: is.Checks<TranscribeOptions> = {
  ...SPEECH,
  beamSize: is.number(1, 16, true),
  startSeconds: is.number(0, Infinity),
  onProgress: is.callback(),
  onWaveform: is.callback(),
  onAudio: is.callback(),
};

export const LISTEN: is.Checks<ListenOptions> = {
  ...SPEECH,
  endSilenceMs: is.number(0, Infinity),
  microphone: is.checked(
    "constraints such as `{ deviceId }`",
    (value) => is.kindOf(value) === "Object",
  ),
  onLevel: is.callback(),
  onSpeechStart: is.callback(),
  onSpeechPause: is.callback(),
};
