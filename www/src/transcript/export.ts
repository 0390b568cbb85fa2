import { type Segment, type Transcript, toSrt, toVtt } from "sotto";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";
import { joined } from "../text/join";
import { download } from "../ui/download";

/** Any other ending is a part of the name, as in "Call 10.30". */
const MEDIA_EXTENSION =
  /(?<=.)\.(3gp|aac|aif[cf]?|caf|flac|m4[abv]|mk[av]|mov|mp[234a]|mpga|og[agv]|opus|wav|wave|web[am])$/i;

/** A line that a correction has emptied is left out. */
const segmentsOf = (item: Item<Spoken>): Segment[] =>
  item.lines.value.filter(({ text }) => text).map(({ isCorrected: _, ...segment }) => segment);

export function plainText(item: Item<Spoken>): string {
  return segmentsOf(item)
    .map(({ text }) => text)
    .join("\n");
}

function transcriptOf(item: Item<Spoken>): Transcript {
  const [{ language, duration, gaps = [] }, segments] = [item.entry.value, segmentsOf(item)];
  return { text: joined(segments).text, language, duration, segments, gaps };
}

export const FORMATS: Record<string, (item: Item<Spoken>) => string> = {
  txt: (item) => `${plainText(item)}\n`,
  srt: (item) => toSrt(transcriptOf(item)),
  vtt: (item) => toVtt(transcriptOf(item)),
  json: (item) => JSON.stringify({ version: 1, ...transcriptOf(item) }, null, 2),
};

export function save(item: Item<Spoken>, extension: string, content: BlobPart): void {
  const name = item.entry.value.title
    .replace(MEDIA_EXTENSION, "")
    .replace(/[.,;:!?…。、！？]+$/, "");
  download(`${name || "Transcript"}.${extension}`, content);
}
