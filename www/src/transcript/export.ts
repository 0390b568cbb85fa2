import { type Segment, type Transcript, toSrt, toVtt } from "sotto";
import type { Item } from "../data/item";
import { download } from "../ui/download";

/** A line that a correction has emptied is left out. */
const segmentsOf = (item: Item<Segment>): Segment[] => item.lines.value.filter(({ text }) => text);

export function plainText(item: Item<Segment>, between = "\n"): string {
  return segmentsOf(item)
    .map(({ text }) => text)
    .join(between);
}

function transcriptOf(item: Item<Segment>): Transcript {
  const { language, duration, gaps = [] } = item.entry.value;
  return { text: plainText(item, " "), language, duration, segments: segmentsOf(item), gaps };
}

export const FORMATS: Record<string, (item: Item<Segment>) => string> = {
  txt: (item) => `${plainText(item)}\n`,
  srt: (item) => toSrt(transcriptOf(item)),
  vtt: (item) => toVtt(transcriptOf(item)),
  json: (item) => JSON.stringify({ version: 1, ...transcriptOf(item) }, null, 2),
};

export function save(item: Item<Segment>, extension: string, text: string): void {
  const { kind, title } = item.entry.value;
  const name =
    kind === "file" ? title.replace(/(.)\.\w{1,5}$/, "$1") : title.replace(/\p{P}+$/u, "");
  download(`${name}.${extension}`, text);
}
