/** The second step of loading: fetches a model's files as they are published. */

import { SottoError } from "../../errors.js";
import { toFailure } from "../../worker/failures.js";
import type { Estimate, LoadContext, Opener } from "../files.js";
import { type CacheEntry, DOWNLOADS } from "../store/entry.js";
import { gather } from "./gather.js";
import { PartialDownload } from "./partial.js";
import { FileSource } from "./source.js";

/** How often the files are gathered again because one changed on the way. */
const MOST_PASSES = 3;

export interface Fetched {
  open: Opener;
  estimate: Estimate;
  /** The files of weights. */
  downloads: PartialDownload[];
  /** The URLs of the local files among them all. */
  local: string[];
  /** Only files that are in memory can be read after this. Downloads that are not spent are kept. */
  close(areSpent: boolean): Promise<void>;
}

/** With an `entry`, whose download lock must be held, downloads are kept in it and can be resumed. */
export async function fetchModel(context: LoadContext, entry?: CacheEntry): Promise<Fetched> {
  const { location, reader, progress } = context;
  const partials = new Map<string, Promise<PartialDownload>>();
  const partial = (name: string): Promise<PartialDownload> => {
    const found = partials.get(name) ?? PartialDownload.open(name, entry);
    partials.set(name, found);
    return found;
  };
  async function close(areSpent: boolean): Promise<void> {
    for (const download of await Promise.all(partials.values())) download.close();
    if (areSpent) await entry?.remove(DOWNLOADS).catch(() => {});
    await entry?.tidy().catch(() => {});
  }
  try {
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      const source = new FileSource(location, partial, progress.downloading);
      const open = await gather(source, context).finally(() => source.close());
      if (source.hasChanged) continue;
      using files = open(reader);
      files.verifyChecksum();
      const downloads = await Promise.all(partials.values());
      return { open, estimate: files.estimate(), downloads, local: source.local, close };
    }
    const advice = "Try again, or name a `revision`.";
    throw new SottoError("network", `The files of ${location.label} keep changing. ${advice}`);
  } catch (error) {
    await close(partials.size > 0 && toFailure(error).code === "invalid-model");
    throw error;
  }
}
