/** The samples of a fragmented file, which recorders write so that a crash loses little. */

import { childOf, childrenOf, Fields } from "./boxes.js";
import type { MovieTrack, SampleRun } from "./movie.js";

const HEADER_FLAG = { base: 0x1, entry: 0x2, ticks: 0x8, size: 0x10, baseIsMoof: 0x2_0000 };
const RUN_FLAG = {
  offset: 0x1,
  firstFlags: 0x4,
  ticks: 0x100,
  size: 0x200,
  flags: 0x400,
  delay: 0x800,
};
const PER_SAMPLE = RUN_FLAG.ticks | RUN_FLAG.size | RUN_FLAG.flags | RUN_FLAG.delay;

/** Where a fragment is: its "moof" box, and the content of the "mdat" box after it. */
export interface Place {
  moof: number;
  data: number;
}

/**
 * The samples of `track` in a "moof" box, with the times that they have if it states none and
 * follows `time`. It gives nothing if the box does not add up.
 */
export function fragmentSamples(
  moof: Uint8Array,
  place: Place,
  track: MovieTrack,
  time: number,
): SampleRun[] | undefined {
  const trafs = childrenOf(moof, "traf");
  if (trafs.length === 0) return undefined;
  const samples: SampleRun[] = [];
  let [end, now] = [place.moof, time];
  for (const traf of trafs) {
    const header = new Fields(childOf(traf, "tfhd"));
    const id = header.next();
    const runs = childrenOf(traf, "trun");
    if (id === 0) return undefined;
    const position = header.optional(HEADER_FLAG.base, 8);
    const isFromMoof = position !== undefined || header.flags & HEADER_FLAG.baseIsMoof;
    // A position in the file is wrong once bytes were lost before it. It is nearly always the box's
    // own, so it is used only if that would put the samples before their "mdat" box.
    const base = isFromMoof ? place.moof : end;
    header.optional(HEADER_FLAG.entry);
    const usualTicks = header.optional(HEADER_FLAG.ticks) ?? track.defaults.ticks;
    const usualSize = header.optional(HEADER_FLAG.size) ?? track.defaults.size;
    const decodeTime = childOf(traf, "tfdt");
    if (id === track.id && decodeTime) now = new Fields(decodeTime).time();
    if (id === track.id && runs.length === 0 && !decodeTime) return undefined;

    for (const [index, box] of runs.entries()) {
      const run = new Fields(box);
      const count = run.next();
      const offset = run.optional(RUN_FLAG.offset);
      if (offset !== undefined || index === 0) end = base + ((offset ?? 0) | 0);
      if (end < place.data) end = (position ?? place.data) + ((offset ?? 0) | 0);
      run.optional(RUN_FLAG.firstFlags);
      const isUniform = (run.flags & PER_SAMPLE) === 0;
      if (!isUniform && count * 4 > run.bytesLeft) return undefined;
      for (let left = count; left > 0; ) {
        const ticks = run.optional(RUN_FLAG.ticks) ?? usualTicks;
        const size = run.optional(RUN_FLAG.size) ?? usualSize;
        run.optional(RUN_FLAG.flags);
        run.optional(RUN_FLAG.delay);
        const alike = isUniform ? count : 1;
        if (id === track.id) {
          samples.push({ start: end, count: alike, size, time: now, ticks });
          now += alike * ticks;
        }
        end += alike * size;
        left -= alike;
      }
    }
  }
  return samples;
}
