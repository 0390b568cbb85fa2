/** A transcript as `verbose_json`. */

import type { Segment, Transcript } from "../index.js";
import { withoutPunctuation } from "../speech/punctuation.js";
import { following } from "../speech/transcript.js";

export type Granularity = "word" | "segment";

/** Where Whisper's name for a language is not Unicode's. */
const NAMES: Record<string, string> = {
  bn: "bengali",
  mi: "maori",
  my: "myanmar",
  nn: "nynorsk",
  tl: "tagalog",
  und: "unknown",
};
/** A probability is never taken for less, since JSON has no -Infinity. */
const LEAST_PROBABILITY = 1e-10;

export async function verbose(
  { text, language, duration, segments }: Transcript,
  granularities: Granularity[],
): Promise<object> {
  const name = NAMES[language] ?? new Intl.DisplayNames("en", { type: "language" }).of(language);
  const words = segments
    .flatMap((segment) => segment.words ?? [])
    .map(({ text, start, end }) => ({ word: withoutPunctuation(text), start, end }))
    .filter(({ word }) => word);
  const described: object[] = [];
  for (const id of granularities.includes("segment") ? segments.keys() : []) {
    described.push({ id, ...(await describe(segments[id] as Segment)) });
  }
  return {
    language: name?.toLowerCase(),
    duration,
    text,
    ...(granularities.includes("segment") && { segments: described }),
    ...(granularities.includes("word") && { words }),
  };
}

/** Clients require every field. A transcript has no `seek`, `tokens`, `temperature` or `no_speech_prob`. */
async function describe({ text, start, end, words = [] }: Segment): Promise<object> {
  const logs = words.map(({ probability }) => Math.log(Math.max(probability, LEAST_PROBABILITY)));
  return {
    seek: 0,
    start,
    end,
    // Whisper begins each segment with a space, in a script that has them.
    text: following(text.charAt(0), text),
    tokens: [],
    temperature: 0,
    avg_logprob: logs.reduce((sum, log) => sum + log, 0) / (logs.length || 1),
    compression_ratio: await compressionRatio(text),
    no_speech_prob: 0,
  };
}

/** As Whisper defines it: the text's bytes over those of its zlib stream. */
async function compressionRatio(text: string): Promise<number> {
  const plain = new Blob([text]);
  const packed = new Response(plain.stream().pipeThrough(new CompressionStream("deflate")));
  return plain.size / (await packed.arrayBuffer()).byteLength;
}
