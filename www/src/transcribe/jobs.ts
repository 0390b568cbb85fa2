// The files to transcribe. They go in turn, so the first is readable soonest.

import { computed, effect, type Signal, signal } from "@preact/signals";
import type { Spoken } from "../data/database";
import { checkNotBusyElsewhere, Item } from "../data/item";
import { language, viewState } from "../data/settings";
import { speech, withModels } from "../models/slots";
import { working } from "../offline/work";
import { checkLanguage } from "../speech/options";
import { announce } from "../ui/announcer";
import { type Explained, explain, Trouble } from "../ui/explain";
import { isCancellation } from "../ui/problem";
import { languageOf, type Progress, transcribeInto } from "./transcription";

export type Status =
  | { is: "waiting" }
  | ({ is: "running" } & Progress)
  /** `seconds` of audio took `ms`. */
  | { is: "done"; ms: number; seconds: number }
  | { is: "cancelled" }
  | { is: "cut off" }
  | ({ is: "failed" } & Explained);

let queue: Promise<void> = Promise.resolve();

export class Job {
  readonly item: Item<Spoken>;
  readonly status: Signal<Status>;
  /** Each attempt has its own, since a cancelled one may still be ending when the next is queued. */
  #aborter = new AbortController();

  constructor(item: Item<Spoken>, status: Status = { is: "waiting" }) {
    this.item = item;
    this.status = signal(status);
  }

  get isOver(): boolean {
    return !["waiting", "running"].includes(this.status.value.is);
  }

  /** Queues an attempt, which goes on from the item's last line. */
  start(file: File): void {
    this.#aborter.abort();
    this.#aborter = new AbortController();
    this.status.value = { is: "waiting" };
    const [before, { signal }] = [queue, this.#aborter];
    // It is one piece of work from now, so an update cannot slip in between two files.
    queue = working(() => before.then(() => this.#run(file, signal)));
  }

  /** What has been transcribed is kept. */
  cancel(is: "cancelled" | "cut off" = "cancelled"): void {
    if (this.isOver) return;
    this.#aborter.abort();
    this.status.value = { is };
  }

  async #run(file: File, signal: AbortSignal): Promise<void> {
    const { item, status } = this;
    if (item.isDeleted.value) this.cancel();
    if (signal.aborted) return;
    let from = 0;
    const onProgress = (progress: Progress): void => {
      from = progress.startSeconds;
      if (!signal.aborted) status.value = { is: "running", ...progress };
    };
    const transcribe = async (): Promise<number> => {
      checkLanguage(speech.offered, languageOf(item));
      const [transcriber, began] = [await speech.get(signal), performance.now()];
      // A language that is chosen before the first line still counts for this file.
      const first = language.peek();
      const unsubscribe = language.subscribe((code) => {
        if (code !== first && item.lines.peek().length === 0 && !signal.aborted) this.start(file);
      });
      await transcribeInto(item, file, transcriber, { signal, onProgress }).finally(unsubscribe);
      return performance.now() - began;
    };
    try {
      await checkNotBusyElsewhere(item);
      const ms = await withModels([speech], () => item.whileBusy(transcribe));
      // A cancellation may have come while the last line was being saved.
      this.#aborter.abort();
      status.value = { is: "done", ms, seconds: item.entry.value.duration - from };
      announce(`${item.entry.value.title} is transcribed.`);
    } catch (error) {
      if (signal.aborted) return;
      this.#aborter.abort();
      if (!isCancellation(error)) status.value = { is: "failed", ...explain(error) };
      // It was the model's download, which the next file would only start again.
      else for (const job of jobs.value) job.cancel();
    }
  }
}

export const jobs = signal<Job[]>([]);
export const isTranscribing = computed(() => jobs.value.some((job) => !job.isOver));

/** The list as a reload finds it. A file is stored only with its first line. */
const rows = viewState<{ id: string; title: string; hasText: boolean; status: Status }[]>(
  "files",
  [],
);

export async function restoreJobs(): Promise<void> {
  const restored: Job[] = [];
  for (const { id, title, hasText, status } of rows.peek()) {
    const stored = await Item.open<Spoken>(id);
    if (hasText && !stored) continue;
    const item = stored ?? Item.create<Spoken>("file");
    if (!stored) item.update({ title });
    restored.push(new Job(item, status));
  }
  const isNew = ({ item }: Job): boolean => !jobs.value.some((job) => job.item === item);
  jobs.value = [...restored.filter(isNew), ...jobs.value];
  effect(() => {
    rows.value = jobs.value.map((job) => ({
      id: job.item.id,
      title: job.item.entry.value.title,
      hasText: job.item.lines.value.length > 0,
      status: job.isOver ? job.status.value : { is: "cut off" },
    }));
  });
}

addEventListener("beforeunload", (event) => isTranscribing.value && event.preventDefault());
// A run that ends in order stores its gaps.
addEventListener("pagehide", () => {
  for (const job of jobs.value) job.cancel("cut off");
});

export function addFiles(files: File[]): void {
  for (const file of files) continueFile(Item.create<Spoken>("file", file), file);
}

/** Goes on with a transcript that was cancelled or cut off, in this visit or an earlier one. */
export function continueFile(item: Item<Spoken>, audio: File): void {
  const known = jobs.value.find((job) => job.item === item);
  const job = known ?? new Job(item);
  if (!known) jobs.value = [...jobs.value, job];
  job.start(audio);
}

/** The same, for a transcript whose audio was not kept. */
export function continueWithFile(item: Item<Spoken>, file: File): void {
  const { fileSize = file.size, title, fileName = title } = item.entry.value;
  const hasText = item.lines.value.length > 0;
  const isKnown = item.entry.value.fileSize !== undefined || fileName === file.name;
  if (hasText && (fileSize !== file.size || !isKnown)) {
    throw new Trouble("That is a different file", `Choose the one that “${title}” was made from.`);
  }
  item.setAudio(file);
  item.update({ fileSize: file.size, ...(!hasText && { title: file.name }) });
  continueFile(item, file);
}

/** Takes a row off the list. Its transcript stays in the library. */
export function removeJob(job: Job): void {
  jobs.value = jobs.value.filter((other) => other !== job);
}
