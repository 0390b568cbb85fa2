import { invalid } from "../options.js";
import { type Cue, isTimed, toCues } from "./cues.js";
import type { Transcript } from "./types.js";

/** Subtitles need no `gaps`, so a transcript that an app has put together will do. */
type Subtitled = Omit<Transcript, "gaps"> & Partial<Transcript>;

/** It has no width, and no line breaks at it. */
const WORD_JOINER = "\u2060";

/** SubRip subtitles. */
export function toSrt(transcript: Subtitled): string {
  // SubRip has no escapes, so what a player would take for a tag or for times is parted unseen.
  const literal = (text: string): string =>
    text.replace(/<(?=.*>)|<(?=[a-z/])|\{(?=\\|[a-z]:)|--(?=>)/gis, `$&${WORD_JOINER}`);
  const cues = toCues(checked(transcript));
  return cues.map((cue, index) => `${index + 1}\n${format(cue, ",", literal)}\n`).join("");
}

/** WebVTT subtitles. */
export function toVtt(transcript: Subtitled): string {
  const literal = (text: string): string =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const cues = toCues(checked(transcript));
  return `WEBVTT\n\n${cues.map((cue) => `${format(cue, ".", literal)}\n`).join("")}`;
}

function format(cue: Cue, point: string, literal: (text: string) => string): string {
  return `${clock(cue.start, point)} --> ${clock(cue.end, point)}\n${literal(cue.lines.join("\n"))}\n`;
}

function clock(seconds: number, point: string): string {
  const ms = Math.max(0, Math.round(seconds * 1000));
  const pad = (value: number, digits = 2): string => `${Math.floor(value)}`.padStart(digits, "0");
  const whole = [ms / 3_600_000, (ms / 60_000) % 60, (ms / 1000) % 60].map((part) => pad(part));
  return whole.join(":") + point + pad(ms % 1000, 3);
}

function checked(transcript: Subtitled): Subtitled {
  if (Array.isArray(transcript?.segments) && transcript.segments.every(isTimed)) return transcript;
  const expected = "an awaited result, whose `segments` each have a text, a start and an end";
  throw invalid("The transcript", expected, transcript);
}
