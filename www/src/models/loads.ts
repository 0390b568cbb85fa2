// The loads that are under way, whoever began them. Each can be cancelled from any view.

import { type Signal, signal } from "@preact/signals";
import type { LoadOptions, LoadProgress } from "sotto";

export interface Load {
  name: string;
  progress: Signal<Partial<LoadProgress>>;
  cancel(): void;
}

export const loads = signal<Load[]>([]);

/** Lists `job` until it ends. It gets the options that tie it to its row. */
export async function listed<Result>(
  name: string,
  { signal: outer, onProgress }: LoadOptions,
  job: (options: LoadOptions) => Promise<Result>,
): Promise<Result> {
  const aborter = new AbortController();
  const load: Load = { name, progress: signal({}), cancel: () => aborter.abort() };
  loads.value = [...loads.value, load];
  try {
    return await job({
      signal: outer ? AbortSignal.any([outer, aborter.signal]) : aborter.signal,
      onProgress(progress) {
        load.progress.value = progress;
        onProgress?.(progress);
      },
    });
  } finally {
    loads.value = loads.value.filter((other) => other !== load);
  }
}
