// One attempt at a file. It adds to whatever text the item already has.

import { type Gap, SottoError, type Transcriber, type Transcript } from "sotto";
import { convert } from "../audio/convert";
import type { Rest } from "../audio/rest";
import type { Entry, Spoken } from "../data/database";
import type { Item } from "../data/item";
import { shifted } from "../editor/words";
import { speechOptions } from "../speech/options";
import { following } from "./overlap";
import { outline, PEAKS_A_SECOND, peaksOf } from "./waveform";

/** A header may overstate a file's length by this much. */
const SLACK_SECONDS = 1;
/** The rest of a file starts early, where a line does if it can, so that no word at the join is cut. */
export const OVERLAP_SECONDS = { least: 4, most: 12 };

export interface Progress {
  seconds: number;
  totalSeconds?: number;
  leftMs?: number;
  /** Where the item's text ended when this attempt began. */
  resumesAt: number;
}

interface Options {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

/** What is left to transcribe, if that is known and can be cut out of the file. */
async function unread(
  item: Item<Spoken>,
  file: File,
  signal: AbortSignal,
): Promise<Rest | undefined> {
  const { resumeAt = 0, duration, gaps } = item.entry.value;
  const line = item.lines.value.findLast(({ start }) => start <= resumeAt - OVERLAP_SECONDS.least);
  const from = Math.max(line?.start ?? 0, resumeAt - OVERLAP_SECONDS.most);
  if (from <= 0 || gaps?.some(({ reason }) => reason === "damaged")) return undefined;
  return convert("rest", [file, from, duration], signal);
}

/** However it ends, the item keeps all the text so far, and is complete only if the file was read. */
export async function transcribeInto(
  item: Item<Spoken>,
  file: File,
  transcriber: Transcriber,
  options: Options,
): Promise<void> {
  options.signal.throwIfAborted();
  const rest = await unread(item, file, options.signal);
  try {
    if (rest) return await transcribePart(item, rest, transcriber, options);
  } catch (error) {
    // The fault may lie in the copy, and not in the file.
    if (!(error instanceof SottoError && error.code.endsWith("-audio"))) throw error;
  }
  await transcribePart(item, { audio: file, offset: 0 }, transcriber, options);
}

/** Segments that the item already has are passed over. */
async function transcribePart(
  item: Item<Spoken>,
  { audio, offset }: Rest,
  transcriber: Transcriber,
  { signal, onProgress }: Options,
): Promise<void> {
  signal.throwIfAborted();
  const [before, resumesAt] = [item.entry.value, item.lines.value.at(-1)?.end ?? 0];
  const newPartOf = following(item.lines.value.at(-1));
  const [began, options] = [performance.now(), speechOptions()];
  const peaks = peaksOf(before.waveform, before.duration, offset);
  let isLengthKnown = false;
  const run = transcriber.transcribe(audio, {
    ...options,
    wordTimestamps: true,
    onWaveform: (more) => peaks.push(...more),
    onProgress({ seconds, totalSeconds: total }) {
      const pace = (performance.now() - began) / seconds;
      const totalSeconds = offset > 0 ? before.duration : total;
      seconds += offset;
      const leftMs = totalSeconds && pace < Infinity ? pace * (totalSeconds - seconds) : undefined;
      onProgress({ seconds, totalSeconds, leftMs: leftMs && Math.max(0, leftMs), resumesAt });
      isLengthKnown = totalSeconds !== undefined;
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
      const rest = newPartOf(shifted(segment, offset));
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
    const secondsRead = peaks.length / PEAKS_A_SECOND;
    isComplete = offset === 0 && isReadToEnd(transcript, secondsRead);
    if (!isComplete) throw error;
  } finally {
    // An attempt that ends before it has caught up knows less than the one before it.
    if (isComplete || keepingAudio) {
      const whole = isComplete && offset === 0 && transcript?.duration;
      const duration = whole || item.entry.value.duration;
      const canResume = !isComplete && transcript !== undefined && isLengthKnown;
      item.update({
        ...(transcript && findings(before, transcript, offset)),
        ...(canResume ? { resumeAt: item.lines.value.at(-1)?.end } : {}),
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

/** The language and the gaps of the whole file, where `transcript` starts at `offset`. */
function findings(before: Entry, transcript: Transcript, offset: number): Partial<Entry> {
  const spoken = transcript.segments.at(-1)?.end ?? 0;
  const isMost = spoken > offset || before.language === "und";
  const from = offset > 0 ? (before.resumeAt ?? 0) : 0;
  const isNew = ({ start, end }: Gap): boolean => (start + end) / 2 >= from;
  const gaps = [
    ...(before.gaps ?? []).filter((gap) => !isNew(gap)),
    ...transcript.gaps.map((gap) => shifted(gap, offset)).filter(isNew),
  ];
  return {
    gaps,
    ...(transcript.language !== "und" && isMost && { language: transcript.language }),
  };
}

/** Whether a damaged file gave text, and has no part left that another attempt could read. */
export function isReadToEnd(transcript: Transcript | undefined, secondsRead: number): boolean {
  const lastDamage = transcript?.gaps.findLast(({ reason }) => reason === "damaged");
  if (!transcript?.text || !lastDamage) return false;
  return Math.max(secondsRead, lastDamage.end) >= transcript.duration - SLACK_SECONDS;
}
