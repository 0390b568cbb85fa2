/** Tells loads apart, so that equal ones can be shared. */

import type { ChatOptions } from "./chat/types.js";
import { kindOf } from "./options.js";
import type { VoiceOptions } from "./synthesis/types.js";

type Settings = Omit<ChatOptions & VoiceOptions, "onProgress" | "signal">;

/** The options that change what is loaded. */
const SETTINGS: Record<keyof Settings, true> = {
  device: true,
  dtype: true,
  threads: true,
  hub: true,
  revision: true,
  headers: true,
  batching: true,
  contextLength: true,
  cacheBytes: true,
  speaker: true,
};

const blobIds = new WeakMap<object, number>();
let blobCount = 0;

/** Files are equal if they are the same objects, and all else if it reads the same. */
export function modelKey(source: unknown, options: Settings | undefined): string {
  const settings = Object.keys(SETTINGS).map((name) => options?.[name as keyof Settings]);
  return JSON.stringify([source, ...settings], (_, value) => {
    if (!["Blob", "File"].includes(kindOf(value))) return value;
    if (!blobIds.has(value)) blobIds.set(value, blobCount++);
    return { blob: blobIds.get(value) };
  });
}
