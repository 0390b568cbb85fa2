import { OGG } from "mediabunny";
import { FileWindow, tag } from "../bytes.js";
import { inputOf, join, originOf, soundOf } from "../demux.js";
import { damaged } from "../failures.js";
import type { Track } from "../types.js";

const HEADER_BYTES = 27;
const FLAG = { first: 2, last: 4 };

export async function openOgg(file: Blob): Promise<Track> {
  const window = new FileWindow(file);
  const starts = await findLinks(window);
  // mediabunny knows only Vorbis and Opus in Ogg.
  const codec = tag(await window.read(HEADER_BYTES + 1, 5), 0, 5);
  if (codec === "\x7fFLAC") return { name: "FLAC in Ogg", decodesWhole: true };
  if (codec === "Speex") return { name: "Speex audio" };

  const links = starts.map((start, index) => file.slice(start, starts[index + 1]));
  let seconds = 0;
  for (const link of links) {
    const input = inputOf(link, [OGG]);
    seconds += (await (await soundOf(input)).computeDuration()) - (await originOf(input));
  }
  return join(links, [OGG], seconds);
}

/**
 * Where each stream of a chained file begins. Throws at a cut or broken page, where mediabunny
 * would end without an error.
 */
async function findLinks(window: FileWindow): Promise<number[]> {
  const starts = [0];
  let flags = FLAG.first;
  for (let at = 0; at < window.size; ) {
    const header = await window.read(at, HEADER_BYTES + 255);
    if (tag(header) !== "OggS") {
      // Taggers append to finished files.
      if (flags & FLAG.last) break;
      throw damaged(`its Ogg page at byte ${at} is broken`);
    }
    const [previous, count] = [flags, header[HEADER_BYTES - 1] ?? 0];
    flags = header[5] ?? 0;
    if (flags & FLAG.first && !(previous & FLAG.first)) starts.push(at);
    const lacing = header.subarray(HEADER_BYTES, HEADER_BYTES + count);
    at += lacing.reduce((sum, size) => sum + size, HEADER_BYTES + count);
    if (at > window.size) throw damaged("it is cut short, and ends within an Ogg page");
  }
  return starts;
}
