// Converts one recording, off the page's thread.

import { aiffToWav } from "./aiff";
import { alacToWav } from "./alac";
import { restOf } from "./rest";

const CONVERSIONS = {
  /** The browser plays fewer formats than Sotto reads. The commonest of the others become WAV. */
  playable: async (file: File) => (await aiffToWav(file)) ?? alacToWav(file),
  rest: restOf,
};

export type Conversions = typeof CONVERSIONS;

self.onmessage = async ({ data: { name, args } }: MessageEvent) => {
  const conversion = CONVERSIONS[name as keyof Conversions] as (
    ...args: unknown[]
  ) => Promise<unknown>;
  self.postMessage(await conversion(...args).catch(() => undefined));
};
