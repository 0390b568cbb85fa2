// One attempt at a file. It adds to whatever text the item already has.

import { type Gap, SottoError, type Transcriber, type Transcript } from "sotto";
import type { Entry, Spoken } from "../data/database";
import type { Item } from "../data/item";
import { language } from "../data/settings";
import { speechOptions } from "../speech/options";
import { following } from "./overlap";
import { outline, PEAKS_A_SECOND } from "./waveform";

/** A header may overstate a file's length by this much. */
const SLACK_SECONDS = 1;
/** The rest of a file starts early, where a line does if it can, so that no word at the join is cut. */
const OVERLAP_SECONDS = { least: 4, most: 12 };

export interface Progress {
  seconds: number;
  totalSeconds?: number;
  leftMs?: number;
  /** Where the item's text ended when this attempt began. */
  resumesAt: number;
  /** Audio before this second is only read. */
  startSeconds: number;
}

interface Options {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

/** A file that has begun keeps its own language, whichever has been chosen since for other work. */
export function languageOf(item: Item<Spoken>): string {
  const own = item.lines.value.length > 0 ? item.entry.value.language : "und";
  return language.value && own !== "und" ? own : language.value;
}

/** However it ends, the item keeps all the text so far, and is complete only if the file was read. */
export async function transcribeInto(
  item: Item<Spoken>,
  file: File,
  transcriber: Transcriber,
  { signal, onProgress }: Options,
): Promise<void> {
  signal.throwIfAborted();
  const [before, lines] = [item.entry.value, item.lines.value];
  const resumesAt = lines.at(-1)?.end ?? 0;
  const firstHeard = lines.findLast(({ start }) => start <= resumesAt - OVERLAP_SECONDS.least);
  const startSeconds = Math.max(firstHeard?.start ?? 0, resumesAt - OVERLAP_SECONDS.most);
  const [newPartOf, options] = [following(lines.at(-1)), speechOptions(languageOf(item))];
  const peaks: number[] = [];
  let began = performance.now();
  const run = transcriber.transcribe(file, {
    ...options,
    startSeconds,
    wordTimestamps: true,
    onWaveform: (more) => peaks.push(...more),
    onProgress({ seconds, totalSeconds }) {
      // Reading up to the start is much quicker, and says nothing of the pace.
      const isPaced = seconds > Math.ceil(startSeconds);
      if (!isPaced) began = performance.now();
      const pace = (performance.now() - began) / (seconds - startSeconds);
      const leftMs = isPaced && totalSeconds ? pace * (totalSeconds - seconds) : undefined;
      onProgress({ seconds, totalSeconds, leftMs, resumesAt, startSeconds });
      const duration = Math.max(totalSeconds ?? seconds, resumesAt);
      if (duration !== item.entry.value.duration) item.update({ duration });
    },
  });
  // Unlike a run that is aborted, one whose loop is left gives its gaps and its language so far.
  const segments = run[Symbol.asyncIterator]();
  signal.addEventListener("abort", () => segments.return?.());

  let keepingAudio: Promise<void> | undefined;
  let transcript: Transcript | undefined;
  let isComplete = false;
  const chosen = options.language && before.language === "und" && { language: options.language };
  try {
    for await (const segment of { [Symbol.asyncIterator]: () => segments }) {
      const rest = newPartOf(segment);
      if (!rest) continue;
      item.add(rest, chosen || {});
      keepingAudio ??= item.keepAudio();
    }
    transcript = await run;
    signal.throwIfAborted();
    isComplete = true;
  } catch (error) {
    // The loop has had every segment of a damaged file before its error.
    if (error instanceof SottoError) transcript = error.transcript;
    const isDamaged = error instanceof SottoError && error.code === "damaged-audio";
    const secondsRead = peaks.length / PEAKS_A_SECOND;
    isComplete = isDamaged && item.lines.value.length > 0 && isReadToEnd(transcript, secondsRead);
    if (!isComplete) throw error;
  } finally {
    // An attempt that ends before it has caught up knows less than the one before it.
    if (isComplete || keepingAudio) {
      const duration = (isComplete && transcript?.duration) || item.entry.value.duration;
      item.update({
        ...(transcript && findings(before, transcript, resumesAt)),
        duration,
        isComplete,
        waveform: outline(peaks, duration),
      });
    }
    await keepingAudio;
    // There may be room now, if there was none at the first line.
    if (item.lines.value.length > 0) await item.keepAudio();
  }
}

/** The language and the gaps of the whole file, where `transcript` has the speech from `resumesAt`. */
function findings(before: Entry, transcript: Transcript, resumesAt: number): Partial<Entry> {
  const spoken = (transcript.segments.at(-1)?.end ?? 0) - resumesAt;
  const isMost = spoken > resumesAt || before.language === "und";
  // Each attempt reads the file from its start, and so finds all of its damage.
  const isNew = ({ start, end, reason }: Gap): boolean =>
    reason === "damaged" || (start + end) / 2 >= resumesAt;
  const gaps = [
    ...(before.gaps ?? []).filter((gap) => !isNew(gap)),
    ...transcript.gaps.filter(isNew),
  ];
  return {
    gaps: gaps.sort((a, b) => a.start - b.start),
    ...(transcript.language !== "und" && isMost && { language: transcript.language }),
  };
}

/** Whether a damaged file has no part left that another attempt could read. */
export function isReadToEnd(transcript: Transcript | undefined, secondsRead: number): boolean {
  const lastDamage = transcript?.gaps.findLast(({ reason }) => reason === "damaged");
  if (!transcript || !lastDamage) return false;
  return Math.max(secondsRead, lastDamage.end) >= transcript.duration - SLACK_SECONDS;
}
