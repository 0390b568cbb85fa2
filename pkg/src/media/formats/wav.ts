import { WAVE } from "mediabunny";
import { FileWindow, tag, viewOf } from "../bytes.js";
import { GSM_BLOCK_BYTES, GSM_BLOCK_SAMPLES, gsmDecoder } from "../codecs/gsm.js";
import { inputOf, soundOf, trackOf } from "../demux.js";
import { checkLayout, cutShort } from "../failures.js";
import type { Track } from "../types.js";
import { decodeBlocks, findChunk, samplesIn } from "./chunks.js";
import { openMpeg } from "./mpeg.js";

const FORMAT = { gsm: 0x31, mp3: 0x55, extensible: 0xfffe };
/** Integer, float, A-law and mu-law: the formats that mediabunny reads. */
const PCM = [1, 3, 6, 7];
const NAMES: Record<number, string> = {
  2: "Microsoft ADPCM",
  17: "IMA ADPCM",
  69: "G.726",
  80: "MP2",
  655: "G.722",
  8192: "AC-3",
};
const UNSET_SIZE = new Uint8Array(4).fill(0xff);

export async function openWav(file: Blob): Promise<Track> {
  const window = new FileWindow(file);
  const format = await findChunk(window, "fmt ", true);
  const data = await findChunk(window, "data", true);
  const header = await window.read(format.start, format.size);
  const view = viewOf(header);
  const [id, channels] = [view.getUint16(0, true), view.getUint16(2, true)];
  const sampleRate = view.getUint32(4, true);
  checkLayout(sampleRate, channels);
  const isLong = tag(await window.read(0, 4)) === "RF64";
  const samples = isLong ? await longSamples(file, window, data.start) : samplesIn(file, data);

  // The extensible format's GUID begins with the plain format's number.
  const codec = id === FORMAT.extensible ? view.getUint16(24, true) : id;
  if (PCM.includes(codec)) {
    // mediabunny trusts sizes that streaming writers get wrong, so it is given none.
    const head = ["RIFF", UNSET_SIZE, "WAVE", file.slice(format.start - 8, format.start)];
    const pad = new Uint8Array(format.size % 2);
    const plain = new Blob([...head, header.slice(), pad, "data", UNSET_SIZE, samples]);
    const audio = await soundOf(inputOf(plain, [WAVE]));
    return trackOf(audio, await audio.computeDuration());
  }
  if (codec === FORMAT.mp3) return openMpeg(samples);
  if (codec === FORMAT.gsm && channels === 1) {
    return {
      name: "GSM audio",
      duration: (Math.floor(samples.size / GSM_BLOCK_BYTES) * GSM_BLOCK_SAMPLES) / sampleRate,
      decode: () => decodeBlocks(samples, GSM_BLOCK_BYTES, sampleRate, gsmDecoder()),
    };
  }
  return { name: `${NAMES[codec] ?? `format 0x${codec.toString(16)}`} audio in WAV` };
}

/** RF64 keeps the size of its samples in a chunk of its own. */
async function longSamples(file: Blob, window: FileWindow, start: number): Promise<Blob> {
  const sizes = await findChunk(window, "ds64", true);
  const size = Number(viewOf(await window.read(sizes.start, 16)).getBigInt64(8, true));
  if (start + size > file.size) throw cutShort(file.size, start + size, "bytes");
  return file.slice(start, size > 0 ? start + size : file.size);
}
