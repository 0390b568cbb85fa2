/** `sotto transcribe`. */

import {
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import process from "node:process";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import {
  loadTranscriber,
  SottoError,
  type TranscribeOptions,
  type Transcriber,
  type Transcript,
  toSrt,
  toVtt,
} from "../node.js";
import { type Command, oneOf, UsageError } from "./arguments.js";
import { LOADING, loadArguments, MODEL_HELP } from "./model.js";
import { complain, say, showProgress } from "./terminal.js";

const DEFAULT_MODEL = "openai/whisper-tiny";
/** The files of a folder that are taken. A file that is named itself is read by its content. */
const AUDIO =
  /\.(wav|rf64|aiff?|aifc|flac|mp[234]|aac|m4[abv]|mov|3gp|og[ga]|opus|web[ma]|mk[av])$/i;

const FORMATS: Record<string, (transcript: Transcript, file: string) => string> = {
  txt: ({ segments }) => segments.map(({ text }) => `${text}\n`).join(""),
  srt: (transcript) => toSrt(transcript),
  vtt: (transcript) => toVtt(transcript),
  json: (transcript, file) => `${JSON.stringify({ file, ...transcript })}\n`,
};

/** `name` is what its result is called in an output folder. */
interface Input {
  path: string;
  name: string;
}

export const transcribe: Command = {
  operands: "AUDIO...",
  help: "Print the text of audio or video files, or of those in a folder",
  flags: {
    model: { value: "MODEL", short: "m", help: `${MODEL_HELP}. Default: ${DEFAULT_MODEL}` },
    language: { value: "NAME", short: "l", help: "Such as de, de-DE or German. Default: detected" },
    task: oneOf("A translation is into English", "transcribe", "translate"),
    prompt: { value: "TEXT", help: "Text for Whisper to go on from" },
    vocabulary: { value: "LIST", help: "Names and phrases to favour, with commas between them" },
    format: { ...oneOf("Default: txt", ...Object.keys(FORMATS)), short: "f" },
    output: {
      value: "FOLDER",
      short: "o",
      help: "Write a file there for each, in place of stdout",
    },
    ...LOADING,
  },

  async run(operands, flags) {
    if (operands.length === 0) throw new UsageError("give an AUDIO file or a folder");
    const { language, task, prompt, vocabulary, format = "txt", output } = flags;
    // A mistyped name should not wait for a download.
    const inputs = operands.flatMap(inputsAt);
    const targets = output === undefined ? [] : targetsOf(inputs, output, format);
    const model = await loadTranscriber(...loadArguments(flags.model ?? DEFAULT_MODEL, flags));
    const options = {
      language,
      task,
      prompt,
      vocabulary: vocabulary?.split(/[,\n]/),
      wordTimestamps: format !== "txt",
    } as TranscribeOptions;
    const isStreamed = format === "txt" && output === undefined;
    for (const [index, { path }] of inputs.entries()) {
      const target = targets[index];
      if (inputs.length > 1 && !target && format !== "json") await say(`==> ${path} <==\n`);
      const transcript = await transcribeFile(model, path, options, isStreamed);
      if (!transcript || isStreamed) continue;
      const text = FORMATS[format]?.(transcript, path) ?? "";
      if (target) {
        mkdirSync(dirname(target), { recursive: true });
        writeFileSync(target, text);
      }
      await say(target ? `${target}\n` : text);
    }
  },
};

function inputsAt(path: string): Input[] {
  if (!existsSync(path))
    throw new Error(`cannot transcribe ${path}: there is no such file or folder`);
  if (!statSync(path).isDirectory()) return [{ path, name: basename(path) }];
  const names = readdirSync(path, { recursive: true, encoding: "utf8" })
    .filter((name) => AUDIO.test(name) && !/(^|[/\\])\./.test(name))
    .filter((name) => statSync(join(path, name), { throwIfNoEntry: false })?.isFile())
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  if (names.length === 0)
    throw new Error(`cannot transcribe ${path}: the folder has no audio files`);
  return names.map((name) => ({ path: join(path, name), name }));
}

/** `talk.mp3` gives `talk.srt`, or `talk.mp3.srt` if there is a `talk.wav` too. */
function targetsOf(inputs: Input[], folder: string, format: string): string[] {
  const areDistinct = (names: string[]): boolean =>
    new Set(names.map((name) => name.toLowerCase())).size === names.length;
  const whole = inputs.map(({ name }) => name);
  const names = [whole.map((name) => name.replace(AUDIO, "")), whole].find(areDistinct);
  if (!names)
    throw new UsageError("two files have the same name. Give the folder that holds them both");
  return names.map((name) => join(folder, `${name}.${format}`));
}

/** A file that fails is reported, with whatever could be read of it, and the others go on. */
async function transcribeFile(
  model: Transcriber,
  path: string,
  options: TranscribeOptions,
  isStreamed: boolean,
): Promise<Transcript | undefined> {
  // A pipe can be read only once.
  const audio = statSync(path).isFile()
    ? pathToFileURL(path)
    : await buffer(createReadStream(path));
  const run = model.transcribe(audio, {
    ...options,
    onProgress: ({ seconds, totalSeconds }) =>
      showProgress(
        `${basename(path)}: ${Math.floor(seconds)}${totalSeconds ? ` of ${Math.ceil(totalSeconds)}` : ""} s`,
      ),
  });
  let transcript: Transcript | undefined;
  try {
    if (isStreamed) for await (const { text } of run) await say(`${text}\n`);
    transcript = await run;
  } catch (error) {
    if (!(error instanceof SottoError) || !/audio/.test(error.code)) throw error;
    complain(`cannot transcribe ${path}: ${error.message}`);
    [transcript, process.exitCode] = [error.transcript, 1];
  }
  for (const { start, end, reason } of transcript?.gaps ?? []) {
    const [what, why] =
      reason === "damaged" ? ["audio", "is damaged"] : ["speech", "gave no words"];
    complain(`${path}: the ${what} from ${start.toFixed(1)} to ${end.toFixed(1)} s ${why}`);
  }
  return transcript;
}
