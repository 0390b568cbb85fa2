/** `SpeechRecognition.available` and `install`. */

import type { SottoError } from "../index.js";
import { isDefaultModel, modelStatus, preload, sharedTranscriber } from "./model.js";

export type AvailabilityStatus = "unavailable" | "downloadable" | "downloading" | "available";

const QUALITIES = ["command", "dictation", "conversation"] as const;

export interface SpeechRecognitionOptions {
  langs: Iterable<string>;
  processLocally?: boolean;
  /** It changes nothing: `configure` chooses the model. */
  quality?: (typeof QUALITIES)[number];
}

/** The primary subtags that whisper-tiny knows, so that asking about one downloads nothing. */
const LANGUAGES = (
  "af am ar as az ba be bg bn bo br bs ca cmn cs cy da de el en es et eu fa fi fil fo fr gl gu ha " +
  "haw he hi hr ht hu hy id in is it iw ja jv jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn " +
  "mr ms mt my nb ne nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg " +
  "th tk tl tr tt uk ur uz vi yi yo zh"
).split(" ");
/** Only larger models know it. */
const CANTONESE = "yue";
const BCP_47 = /^([a-z]{2,8}|[ix](?=-))(-[a-z\d]{1,8})*$/i;

/** False only if the model surely does not know the language. */
export function mayKnow(tag: string): boolean {
  const [language = ""] = tag.trim().toLowerCase().split(/[-_]/);
  return LANGUAGES.includes(language) || (language === CANTONESE && !isDefaultModel());
}

export async function available(options: SpeechRecognitionOptions): Promise<AvailabilityStatus> {
  const langs = readLanguages(options);
  if (langs.length === 0 || !langs.every(mayKnow)) return "unavailable";
  const status = await modelStatus();
  if (status === "available" && !isDefaultModel() && !(await knowsAll(langs))) return "unavailable";
  // `start()` downloads the model by itself, so only a page that asks about the device is told more.
  return options.processLocally ? status : "available";
}

export async function install(options: SpeechRecognitionOptions): Promise<boolean> {
  const langs = readLanguages(options);
  return langs.length > 0 && langs.every(mayKnow) && knowsAll(langs);
}

function readLanguages(options: SpeechRecognitionOptions | undefined): string[] {
  const { langs, quality = "command" } = options ?? {};
  if (typeof langs !== "object" || !langs?.[Symbol.iterator]) {
    throw new TypeError('`langs` must be a list of languages, such as `{ langs: ["en-US"] }`.');
  }
  if (!QUALITIES.includes(quality)) {
    throw new TypeError(`\`quality\` must be one of ${QUALITIES.join(", ")}.`);
  }
  const tags = Array.from(langs, String);
  const invalid = tags.find((tag) => !BCP_47.test(tag));
  if (invalid === undefined) return tags;
  throw new DOMException(`"${invalid}" is not a BCP 47 language tag.`, "SyntaxError");
}

/** Loads the model and asks it, by listening to nothing in each language. */
async function knowsAll(langs: string[]): Promise<boolean> {
  async function* nothing(): AsyncGenerator<Float32Array> {}
  try {
    await preload();
    const transcriber = await sharedTranscriber();
    for (const language of langs) await transcriber.listen(nothing(), { language });
    return true;
  } catch (error) {
    // The specification leaves the cause to the console.
    if ((error as SottoError).code !== "unknown-language") console.warn(error);
    return false;
  }
}
