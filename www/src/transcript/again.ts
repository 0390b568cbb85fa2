// Transcribes an item's audio again. Its text stays until the new one is whole, and can be put back.

import { signal } from "@preact/signals";
import { type Segment, SottoError, type Transcriber, type Transcript } from "sotto";
import type { Spoken, Stretch } from "../data/database";
import { checkNotBusy, type Item } from "../data/item";
import { correction, endCorrection } from "../editor/correction";
import { historyOf, type Lines } from "../editor/history";
import { partsWhere } from "../editor/words";
import { speech, withModels } from "../models/slots";
import { speechOptions } from "../speech/options";
import { isReadToEnd } from "../transcribe/transcription";
import { announce } from "../ui/announcer";
import { causing, Trouble } from "../ui/explain";
import { isCancellation } from "../ui/problem";

/** A line's times may reach this far beyond its words' audio. */
const SLACK_SECONDS = 0.5;

export interface Request {
  /** A choice of the speech slot's. */
  model: string;
  language: string;
  keepsCorrections: boolean;
}

/** The one that is under way. Its model may be large, so there is never a second. */
export const again = signal<
  { item: Item<Spoken>; fraction?: number; cancel(): void } | undefined
>();
/** The item whose text was last replaced. */
export const redone = signal<Item<Spoken> | undefined>();

addEventListener("hashchange", () => (redone.value = undefined));
addEventListener("beforeunload", (event) => again.value && event.preventDefault());

export async function transcribeAgain(
  item: Item<Spoken>,
  audio: File,
  request: Request,
): Promise<void> {
  await checkNotBusy(item.id);
  if (again.value) throw new Trouble("Another transcript is being redone", "Let it finish first.");
  const aborter = new AbortController();
  const [{ signal }, cancel] = [aborter, () => aborter.abort()];
  [again.value, redone.value] = [{ item, cancel }, undefined];
  const atStart = new Set(item.lines.value.map(({ text }) => text));
  // What is corrected while the model runs was not asked about, so it is always kept.
  const isKept = (line: Spoken): boolean =>
    Boolean(line.isCorrected && (request.keepsCorrections || !atStart.has(line.text)));

  async function transcribe(model: Transcriber): Promise<Transcript> {
    let reached = 0;
    function onProgress({ seconds }: { seconds: number }): void {
      reached = seconds;
      if (!signal.aborted)
        again.value = { item, cancel, fraction: seconds / item.entry.value.duration };
    }
    try {
      const options = {
        ...speechOptions(request.language),
        wordTimestamps: true,
        onProgress,
        signal,
      };
      return await model.transcribe(audio, options);
    } catch (error) {
      const partial = error instanceof SottoError ? error.transcript : undefined;
      const lastLine = item.lines.value.at(-1)?.end ?? 0;
      if (partial?.text && (reached >= lastLine || isReadToEnd(partial, reached))) return partial;
      throw error;
    }
  }
  async function job(): Promise<void> {
    const transcript = await speech.use(request.model, signal, transcribe);
    if (!transcript.text) throw new Trouble("That model found no words", "Try another.");
    if (correction.peek()?.item === item) endCorrection();
    replaceText(item, transcript, isKept);
  }
  try {
    await withModels([speech], () => item.whileBusy(job));
    redone.value = item;
    announce(`${item.entry.value.title} is transcribed again.`);
  } catch (error) {
    throw isCancellation(error) ? error : causing("The transcript is unchanged", error);
  } finally {
    again.value = undefined;
  }
}

/** Lines that pass `isKept` stay, and so do those whose audio was not kept, or gave no words this time. */
function replaceText(
  item: Item<Spoken>,
  transcript: Transcript,
  isKept: (line: Spoken) => boolean,
): void {
  const { kind, recorded = [], gaps: oldGaps = [], language } = item.entry.value;
  const hasAudio = ({ start, end }: Stretch): boolean =>
    kind === "file" ||
    recorded.some((it) => it.start <= start + SLACK_SECONDS && it.end >= end - SLACK_SECONDS);
  const isUnheard = ({ text, start, end }: Spoken): boolean =>
    text !== "" &&
    transcript.gaps.some((gap) => gap.start <= (start + end) / 2 && (start + end) / 2 <= gap.end);
  const kept = item.lines.value.filter((it) => isKept(it) || !hasAudio(it) || isUnheard(it));
  const isFree = (second: number): boolean =>
    !kept.some(({ start, end }) => start <= second && second <= end);
  const fresh: Segment[] = transcript.segments.flatMap((segment) => partsWhere(segment, isFree));

  const changes: Lines = new Map(item.orders.map((order) => [order, undefined]));
  const first = item.nextOrder();
  for (const [at, line] of [...kept, ...fresh].sort((a, b) => a.start - b.start).entries()) {
    changes.set(first + at, line);
  }
  const gaps = [
    ...oldGaps.filter((gap) => !hasAudio(gap)),
    ...transcript.gaps.filter(({ start, end }) => isFree((start + end) / 2)),
  ];
  historyOf(item).change(changes, {
    gaps: gaps.sort((a, b) => a.start - b.start),
    language: transcript.language === "und" ? language : transcript.language,
  });
}
