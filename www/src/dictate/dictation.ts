// Live speech, into a transcript that is saved as its words become stable.

import { signal } from "@preact/signals";
import type { Listening, Update } from "sotto";
import { record } from "../audio/recorder";
import { DICTATION_RATE } from "../data/audio";
import type { Entry, Spoken } from "../data/database";
import { entries, entriesRead } from "../data/entries";
import { checkNotBusy, Item, isBusy } from "../data/item";
import { keepsAudio, language, viewState } from "../data/settings";
import { shifted } from "../editor/words";
import { speech, withModels } from "../models/slots";
import { listMicrophones, microphoneStopped, openMicrophone } from "../speech/microphone";
import { checkLanguage, speechOptions } from "../speech/options";
import { joined } from "../text/join";
import { announce } from "../ui/announcer";
import { Trouble } from "../ui/explain";
import { Take } from "./take";

export const dictation = {
  state: signal<"idle" | "starting" | "listening" | "finishing">("idle"),
  item: signal<Item<Spoken> | undefined>(),
  partial: signal<Update | undefined>(),
  level: signal(0),
  /** Whole seconds recorded. */
  seconds: signal(0),
  /** From the end of the last utterance to its final text. */
  delayMs: signal<number | undefined>(),
};

/** The last sound before Stop is still on its way from the microphone for this long. */
const TAIL_MS = 250;

const shownId = viewState("dictation", "");

let stopListening: (() => void) | undefined;
let ended: Promise<unknown> = Promise.resolve();

function show(item: Item<Spoken> | undefined): void {
  [dictation.item.value, shownId.value] = [item, item?.id ?? ""];
}

export function currentDictation(): Item<Spoken> | undefined {
  return dictation.item.value?.isDeleted.value ? undefined : dictation.item.value;
}

/** All that is on the screen. After Stop, it waits for the words that are still being transcribed. */
export function dictatedText(): string | Promise<string> {
  const item = currentDictation();
  const text = (): string =>
    joined([...(item?.lines.value ?? []), dictation.partial.value ?? { text: "" }]).text;
  return dictation.state.value === "finishing" ? ended.then(text) : text();
}

async function lastCutOff(): Promise<string | undefined> {
  await entriesRead;
  for (const { id, kind, isComplete } of entries.value ?? []) {
    if (kind === "dictation" && !isComplete && !(await isBusy(id))) return id;
  }
  return undefined;
}

/** Shows the dictation that this tab had before a reload, or else the newest that was cut off. */
export async function restoreDictation(): Promise<void> {
  const item =
    (await Item.open<Spoken>(shownId.value)) ??
    (await Item.open<Spoken>((await lastCutOff()) ?? ""));
  if (!dictation.item.value) show(item);
}

/** The next recording adds to `item`. */
export function showDictation(item: Item<Spoken>): void {
  if (item === currentDictation()) return;
  if (dictation.state.value !== "idle") {
    throw new Trouble("Another dictation is being recorded", "Stop it first.");
  }
  newDictation();
  show(item);
}

/** The next recording starts a transcript of its own. */
export function newDictation(): void {
  const item = currentDictation();
  if (item && !item.entry.value.isComplete) {
    isBusy(item.id).then((isElsewhere) => isElsewhere || item.update({ isComplete: true }));
  }
  dictation.delayMs.value = undefined;
  show(undefined);
}

export function stopDictating(): void {
  stopListening?.();
}

/** Adds to the transcript that is shown, until the user stops or the microphone does. */
export function dictate(): Promise<void> {
  const { state, level, seconds } = dictation;
  const shown = currentDictation();
  const item = shown?.lines.value.length ? shown : Item.create<Spoken>("dictation");
  const over = new AbortController();
  stopListening = () => over.abort();
  state.value = "starting";
  show(item);
  const job = withModels([speech], async () => {
    checkLanguage(speech.offered);
    await checkNotBusy(item.id);
    await item.whileBusy(() => listen(item, over.signal));
  }).finally(() => {
    over.abort();
    [state.value, level.value, seconds.value] = ["idle", 0, 0];
  });
  ended = job.catch(() => {});
  return job;
}

async function listen(item: Item<Spoken>, signal: AbortSignal): Promise<void> {
  const [{ state, level, seconds }, stopped] = [dictation, new AbortController()];
  const capturing = AbortSignal.any([signal, stopped.signal]);
  const { isComplete, duration: offset } = item.entry.value;
  let now = 0;
  function onLevel(rms: number, reached: number): void {
    now = reached;
    level.value = rms;
    seconds.value = Math.floor(reached);
  }
  let take: Take | undefined;
  // The take begins with the library's own capture, so that they count from the same moment.
  function onSamples(samples: Float32Array): void {
    if (now > 0)
      take ??= new Take(item, offset + Math.max(0, now - samples.length / DICTATION_RATE));
    take?.add(samples);
  }
  // From the press of Record, and not from the first word, a reload brings the dictation back.
  item.update({ isComplete: false });
  let run: Listening;
  try {
    const [transcriber, stream] = [await speech.get(signal), await openMicrophone(capturing)];
    if (keepsAudio.value) await record(stream, DICTATION_RATE, onSamples, capturing);
    run = transcriber.listen(stream, { ...speechOptions(), wordTimestamps: true, onLevel, signal });
    await run.ready;
  } catch (error) {
    item.update({ isComplete });
    signal.throwIfAborted();
    throw error;
  }
  stopListening = () => {
    state.value = "finishing";
    run.stop();
    setTimeout(() => stopped.abort(), TAIL_MS);
  };
  state.value = "listening";
  listMicrophones();
  await writeDown(run, item, offset, () => now).finally(() => {
    stopped.abort();
    // Speech that gave no words is what most needs another try, and only an item with a line is stored.
    const [gap] = item.entry.value.gaps ?? [];
    if (take && gap && item.lines.value.length === 0) {
      item.add({ text: "", start: gap.start, end: gap.start }, { title: "Untitled" });
    }
    return take?.flush();
  });
  if ((await run).endedBy !== "stop") throw microphoneStopped();
}

/** `offset` is the dictation's length before this run, and `now` the second that the run has reached. */
async function writeDown(
  run: Listening,
  item: Item<Spoken>,
  offset: number,
  now: () => number,
): Promise<void> {
  const [chosen, earlier] = [language.value, item.entry.value.language];
  const reaching = (end: number): Partial<Entry> => ({
    duration: Math.max(item.entry.value.duration, end),
    ...(chosen && earlier === "und" && { language: chosen }),
  });
  const add = ({ text, start, end, words }: Update): void =>
    item.add({ text, start, end, ...(words && { words }) }, reaching(end));
  try {
    for await (const heard of run) {
      const update = shifted(heard, offset);
      const { text, stable, start, end, isFinal } = update;
      dictation.partial.value = isFinal ? undefined : update;
      if (!isFinal || !text) {
        const settled = isFinal ? "" : stable.trimEnd();
        item.setDraft(settled ? { text: settled, start, end } : undefined, reaching(end));
        continue;
      }
      add(update);
      announce(text);
      if (dictation.state.value !== "listening") continue;
      dictation.delayMs.value = 1000 * Math.max(0, now() - heard.end);
    }
  } finally {
    // A failure keeps the words that were on the screen.
    const last = dictation.partial.value;
    dictation.partial.value = undefined;
    if (last?.text) add(last);
  }
  const { language: spoken, duration, gaps, segments } = await run;
  // A dictation's language is the one of most of its speech.
  const isMost = 2 * lengthOf(segments) > lengthOf(item.lines.value);
  const isTaken = spoken !== "und" && (earlier === "und" ? segments.length > 0 : isMost);
  item.update({
    language: isTaken ? spoken : earlier,
    duration: Math.max(item.entry.value.duration, offset + duration),
    gaps: [...(item.entry.value.gaps ?? []), ...gaps.map((gap) => shifted(gap, offset))],
    isComplete: true,
  });
}

const lengthOf = (lines: Spoken[]): number =>
  lines.reduce((sum, { start, end }) => sum + end - start, 0);
