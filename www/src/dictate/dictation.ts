// Live speech, into a transcript that is saved as its words become stable.

import { signal } from "@preact/signals";
import type { Listening, Segment, Update } from "sotto";
import { Item, isBusy } from "../data/item";
import { listEntries } from "../data/records";
import { speech, withModels } from "../models/slots";
import { plainText } from "../transcript/export";
import { announce } from "../ui/announcer";
import { chosenForListening, listMicrophones, microphoneStopped } from "../ui/speech";

export const dictation = {
  state: signal<"idle" | "starting" | "listening" | "finishing">("idle"),
  item: signal<Item<Segment> | undefined>(),
  partial: signal<Update | undefined>(),
  level: signal(0),
  /** Whole seconds recorded. */
  seconds: signal(0),
  /** From the end of the last utterance to its final text. */
  delayMs: signal<number | undefined>(),
};

let stopListening: (() => void) | undefined;
let ended: Promise<unknown> = Promise.resolve();

export function currentDictation(): Item<Segment> | undefined {
  return dictation.item.value?.isDeleted.value ? undefined : dictation.item.value;
}

/** All that is on the screen. After Stop, it waits for the words that are still being transcribed. */
export function dictatedText(): string | Promise<string> {
  const item = currentDictation();
  const text = (): string =>
    [item && plainText(item, " "), dictation.partial.value?.text].filter(Boolean).join(" ");
  return dictation.state.value === "finishing" ? ended.then(text) : text();
}

/** Shows the newest dictation that a reload or a crash cut off. */
export async function recoverDictation(): Promise<void> {
  for (const { id, kind, isComplete } of await listEntries()) {
    if (kind !== "dictation" || isComplete || (await isBusy(id))) continue;
    const item = await Item.open<Segment>(id);
    if (dictation.state.value === "idle") dictation.item.value ??= item;
    return;
  }
}

/** The next recording adds to `item`. */
export function showDictation(item: Item<Segment>): void {
  if (item === currentDictation()) return;
  if (dictation.state.value !== "idle") throw new Error("Stop the current dictation first.");
  newDictation();
  dictation.item.value = item;
}

/** The next recording starts a transcript of its own. */
export function newDictation(): void {
  currentDictation()?.update({ isComplete: true });
  dictation.item.value = undefined;
}

export function stopDictating(): void {
  stopListening?.();
}

/** Adds to the transcript that is shown, until the user stops or the microphone does. */
export function dictate(): Promise<void> {
  const { state, level, seconds } = dictation;
  const shown = currentDictation();
  const item = shown?.lines.value.length ? shown : Item.create<Segment>("dictation");
  [state.value, dictation.item.value] = ["starting", item];
  const job = withModels([speech], () => item.whileBusy(() => record(item))).finally(() => {
    [state.value, level.value, seconds.value] = ["idle", 0, 0];
  });
  ended = job.catch(() => {});
  return job;
}

async function record(item: Item<Segment>): Promise<void> {
  const { state, level, seconds } = dictation;
  const aborter = new AbortController();
  stopListening = () => aborter.abort();
  let now = 0;
  function onLevel(rms: number, reached: number): void {
    now = reached;
    level.value = rms;
    seconds.value = Math.floor(reached);
  }
  // From the press of Record, and not from the first word, a reload brings the dictation back.
  const { isComplete } = item.entry.value;
  item.update({ isComplete: false });
  let run: Listening;
  try {
    const [transcriber, chosen] = [await speech.get(aborter.signal), await chosenForListening()];
    run = transcriber.listen({ ...chosen, onLevel, signal: aborter.signal });
    await run.ready;
  } catch (error) {
    item.update({ isComplete });
    throw error;
  }
  stopListening = () => {
    state.value = "finishing";
    run.stop();
  };
  state.value = "listening";
  listMicrophones();
  await writeDown(run, item, () => now);
  if ((await run).endedBy !== "stop") throw microphoneStopped();
}

/** `now` is the second that the microphone has reached. */
async function writeDown(run: Listening, item: Item<Segment>, now: () => number): Promise<void> {
  const offset = item.entry.value.duration;
  const shifted = <Span extends { start: number; end: number }>(span: Span): Span => ({
    ...span,
    start: offset + span.start,
    end: offset + span.end,
  });
  try {
    for await (const update of run) {
      const partial = shifted(update);
      const { text, stable, start, end, isFinal } = partial;
      dictation.partial.value = isFinal ? undefined : partial;
      if (!isFinal || !text) {
        const settled = isFinal ? "" : stable.trimEnd();
        item.setDraft(settled ? { text: settled, start, end } : undefined, { duration: end });
        continue;
      }
      item.add({ text, start, end }, { duration: end });
      announce(text);
      if (dictation.state.value !== "listening") continue;
      dictation.delayMs.value = 1000 * Math.max(0, now() - update.end);
    }
  } finally {
    // A failure keeps the words that were on the screen.
    const { text, start = 0, end = 0 } = dictation.partial.value ?? {};
    dictation.partial.value = undefined;
    if (text) item.add({ text, start, end }, { duration: end });
  }
  const { language, duration, gaps } = await run;
  item.update({
    ...(language !== "und" && { language }),
    duration: offset + duration,
    gaps: [...(item.entry.value.gaps ?? []), ...gaps.map(shifted)],
    isComplete: true,
  });
}
