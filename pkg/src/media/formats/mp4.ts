import { EncodedPacketSink, MP4, QTFF } from "mediabunny";
import { FileWindow, tag, viewOf } from "../bytes.js";
import { alacDecoder } from "../codecs/alac.js";
import { inputOf, originOf, soundOf, trackOf } from "../demux.js";
import { cutShort, damaged } from "../failures.js";
import type { Track } from "../types.js";

/** The size, name and version of the box that holds ALAC's settings. */
const ALAC_BOX = new TextEncoder().encode("\0\0\0\x24alac\0\0\0\0");
const ALAC_CONFIG_BYTES = 24;

export async function openMp4(file: Blob): Promise<Track> {
  const window = new FileWindow(file);
  const movie = await findMovie(window);
  const audio = await soundOf(inputOf(file, [MP4, QTFF]));
  const track = await trackOf(audio);
  if ((await audio.getInternalCodecId()) !== "alac") return track;

  // mediabunny finds ALAC's packets, but not its settings.
  const box = await window.find(ALAC_BOX, movie);
  if (box === undefined) return track;
  const decodePacket = alacDecoder(await window.read(box + ALAC_BOX.length, ALAC_CONFIG_BYTES));
  const origin = await originOf(audio.input);
  return {
    ...track,
    async *decode() {
      for await (const { data, timestamp } of new EncodedPacketSink(audio).packets()) {
        yield { ...decodePacket(data), time: timestamp - origin };
      }
    },
  };
}

/** Where the index begins. Throws if the file is cut short, which mediabunny does not notice. */
async function findMovie(window: FileWindow): Promise<number> {
  let movie: number | undefined;
  for (let at = 0; at + 16 <= window.size; ) {
    const header = await window.read(at, 16);
    const [type, view] = [tag(header, 4), viewOf(header)];
    const size = view.getUint32(0) === 1 ? Number(view.getBigUint64(8)) : view.getUint32(0);
    if (type === "moov") movie = at;
    if (size < 8) break;
    at += size;
    // Other bytes may be a maker's trailer, and no box at all.
    if (at > window.size && ["moov", "moof", "mdat"].includes(type)) {
      throw cutShort(window.size, at, "bytes");
    }
  }
  if (movie === undefined) throw damaged("its MP4 index is missing, as in an unfinished recording");
  return movie;
}
