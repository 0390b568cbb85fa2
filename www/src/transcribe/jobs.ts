// The files to transcribe. They go in turn, so the first is readable soonest.

import { computed, signal } from "@preact/signals";
import type { Segment } from "sotto";
import { Item } from "../data/item";
import { language } from "../data/settings";
import { speech, withModels } from "../models/slots";
import { working } from "../offline/work";
import { announce } from "../ui/announcer";
import { isCancellation } from "../ui/problem";
import { type Progress, transcribeInto } from "./transcription";

export type Status =
  | { is: "waiting" }
  | ({ is: "running" } & Progress)
  | { is: "done"; ms: number }
  | { is: "cancelled" }
  | { is: "failed"; error: unknown };

let queue: Promise<void> = Promise.resolve();

export class Job {
  readonly file: File;
  readonly item: Item<Segment>;
  readonly status = signal<Status>({ is: "waiting" });
  /** Each attempt has its own, since a cancelled one may still be ending when the next is queued. */
  #aborter = new AbortController();

  constructor(file: File, item = Item.create<Segment>("file", file)) {
    this.file = file;
    this.item = item;
  }

  get isOver(): boolean {
    return !["waiting", "running"].includes(this.status.value.is);
  }

  /** Queues an attempt, which goes on from the item's last line. */
  start(): void {
    this.#aborter.abort();
    this.#aborter = new AbortController();
    this.status.value = { is: "waiting" };
    const [before, { signal }, chosen] = [queue, this.#aborter, language.peek() || undefined];
    // It is one piece of work from now, so an update cannot slip in between two files.
    queue = working(() => before.then(() => this.#run(chosen, signal)));
  }

  /** What has been transcribed is kept. */
  cancel(): void {
    if (this.isOver) return;
    this.#aborter.abort();
    this.status.value = { is: "cancelled" };
  }

  async #run(language: string | undefined, signal: AbortSignal): Promise<void> {
    const { file, item, status } = this;
    if (item.isDeleted.value) this.cancel();
    if (signal.aborted) return;
    const onProgress = (progress: Progress): void => {
      status.value = { is: "running", ...progress };
    };
    async function transcribe(): Promise<number> {
      const [transcriber, began] = [await speech.get(signal), performance.now()];
      await transcribeInto(item, file, transcriber, { language, signal, onProgress });
      return performance.now() - began;
    }
    try {
      const ms = await withModels([speech], () => item.whileBusy(transcribe));
      // A cancellation may have come while the last line was being saved.
      this.#aborter.abort();
      status.value = { is: "done", ms };
      announce(`${file.name} is transcribed.`);
    } catch (error) {
      if (signal.aborted) return;
      if (!isCancellation(error)) status.value = { is: "failed", error };
      // It was the model's download, which the next file would only start again.
      else for (const job of jobs.value) job.cancel();
    }
  }
}

export const jobs = signal<Job[]>([]);
export const isTranscribing = computed(() => jobs.value.some((job) => !job.isOver));

// The queue is not stored.
addEventListener("beforeunload", (event) => isTranscribing.value && event.preventDefault());

export function addFiles(files: File[]): void {
  const added = files.map((file) => new Job(file));
  jobs.value = [...jobs.value, ...added];
  for (const job of added) job.start();
}

/** Goes on with a transcript that was cancelled or cut off, in this visit or an earlier one. */
export function continueFile(item: Item<Segment>, audio: File): void {
  const known = jobs.value.find((job) => job.item === item);
  const job = known ?? new Job(audio, item);
  if (!known) jobs.value = [...jobs.value, job];
  job.start();
}
