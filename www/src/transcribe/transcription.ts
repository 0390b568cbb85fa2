// One attempt at a file. It adds to whatever text the item already has.

import { type Segment, SottoError, type Transcriber, type Transcript } from "sotto";
import type { Item } from "../data/item";
import { partAfter } from "../transcript/words";
import { outline, PEAKS_A_SECOND } from "./waveform";

/** A header may overstate a file's length by this much. */
const SLACK_SECONDS = 1;

export interface Progress {
  seconds: number;
  totalSeconds?: number;
  leftMs?: number;
  /** Where the item's text ended when this attempt began. */
  resumesAt: number;
}

interface Options {
  language: string | undefined;
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

/** However it ends, the item keeps all the text so far, and is complete only if the file was read. */
export async function transcribeInto(
  item: Item<Segment>,
  file: File,
  transcriber: Transcriber,
  { language, signal, onProgress }: Options,
): Promise<void> {
  signal.throwIfAborted();
  const resumesAt = item.lines.value.at(-1)?.end ?? 0;
  const [began, peaks]: [number, number[]] = [performance.now(), []];
  // `transcribe` always starts at the beginning, so the segments that the item has are passed over.
  const run = transcriber.transcribe(file, {
    language,
    wordTimestamps: true,
    onWaveform: (more) => peaks.push(...more),
    onProgress({ seconds, totalSeconds }) {
      const pace = (performance.now() - began) / seconds;
      const leftMs = totalSeconds && seconds > 0 ? pace * (totalSeconds - seconds) : undefined;
      onProgress({ seconds, totalSeconds, leftMs, resumesAt });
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
  try {
    for await (const segment of { [Symbol.asyncIterator]: () => segments }) {
      const rest = partAfter(segment, resumesAt);
      if (!rest) continue;
      item.add(rest);
      keepingAudio ??= item.keepAudio();
    }
    transcript = await run;
    signal.throwIfAborted();
    isComplete = true;
  } catch (error) {
    // The loop has had every segment of a damaged file before its error.
    if (error instanceof SottoError) transcript = error.transcript;
    isComplete = error instanceof SottoError && isReadToEnd(error.transcript, peaks);
    if (!isComplete) throw error;
  } finally {
    // An attempt that ends before it has caught up knows less than the one before it.
    if (isComplete || keepingAudio) {
      const duration = (isComplete && transcript?.duration) || item.entry.value.duration;
      const found = transcript && { language: transcript.language, gaps: transcript.gaps };
      item.update({ ...found, duration, isComplete, waveform: outline(peaks, duration) });
    }
    await keepingAudio;
    // There may be room now, if there was none at the first line.
    if (item.lines.value.length > 0) await item.keepAudio();
  }
}

/** Whether a damaged file gave text, and has no part left that another attempt could read. */
function isReadToEnd(transcript: Transcript | undefined, peaks: number[]): boolean {
  const lastDamage = transcript?.gaps.findLast(({ reason }) => reason === "damaged");
  if (!transcript?.text || !lastDamage) return false;
  const reached = Math.max(peaks.length / PEAKS_A_SECOND, lastDamage.end);
  return reached >= transcript.duration - SLACK_SECONDS;
}
