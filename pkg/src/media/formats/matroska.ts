import { MATROSKA, WEBM } from "mediabunny";
import { FileWindow } from "../bytes.js";
import { inputOf, soundOf, trackOf, withLengthCheck } from "../demux.js";
import { cutShort, damaged } from "../failures.js";
import type { Track } from "../types.js";

export async function openMatroska(file: Blob): Promise<Track> {
  const promised = (await declaredBytes(file)) ?? 0;
  if (file.size < promised) throw cutShort(file.size, promised, "bytes");
  const input = inputOf(file, [WEBM, MATROSKA]);
  const track = await trackOf(await soundOf(input));
  // The duration is that of the longest track, so a video's sound may end well before it.
  if ((await input.getTracks()).length > 1) return track;
  // Pages that patch a duration into a recording take it from a clock, so it is only rough.
  return withLengthCheck(track, 1 + (track.duration ?? 0) / 10);
}

/** Where the segment says it ends. A live recording leaves its size unknown. */
async function declaredBytes(file: Blob): Promise<number | undefined> {
  const head = await new FileWindow(file).read(0, 1024);
  let end = 0;
  // The EBML header, then the segment. Each has a 4-byte id and a size of 1 to 8 bytes.
  for (let element = 0; element < 2; element++) {
    const width = Math.clz32(head[end + 4] ?? 0) - 23;
    const start = end + 4 + width;
    if (width > 8 || start > head.length) throw damaged("its Matroska header is incomplete");
    const marked = head.subarray(end + 4, start).reduce((sum, x) => sum * 256n + BigInt(x), 0n);
    const size = BigInt.asUintN(7 * width, marked);
    if (size === 2n ** BigInt(7 * width) - 1n) return undefined;
    end = start + Number(size);
  }
  return end;
}
