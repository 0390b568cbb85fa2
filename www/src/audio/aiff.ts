// Uncompressed AIFF and AIFF-C, which only Safari plays.

import { pcm, wavFile } from "./wav";

const FRAMES_AT_ONCE = 2 ** 17;
const MOST_CHUNKS = 1000;

type Reader = (view: DataView, at: number) => number;

const viewOf = async (blob: Blob): Promise<DataView> => new DataView(await blob.arrayBuffer());

/** Of an integer, only the upper 16 bits are read. */
function readerOf(compression: string, bytes: number): Reader | undefined {
  if (compression === "fl32") return (view, at) => view.getFloat32(at);
  if (compression === "fl64") return (view, at) => view.getFloat64(at);
  if (!["none", "twos", "sowt", "in24", "in32"].includes(compression)) return undefined;
  if (bytes === 1) return (view, at) => view.getInt8(at) / 0x80;
  if (compression === "sowt") return (view, at) => view.getInt16(at + bytes - 2, true) / 0x8000;
  return (view, at) => view.getInt16(at) / 0x8000;
}

/** Gives `undefined` for any other kind of file. */
export async function aiffToWav(file: File): Promise<File | undefined> {
  const form = await file.slice(8, 12).text();
  if (form !== "AIFF" && form !== "AIFC") return undefined;
  const chunks = new Map<string, Blob>();
  for (let [at, count] = [12, 0]; at + 8 <= file.size && count < MOST_CHUNKS; count++) {
    const size = (await viewOf(file.slice(at + 4, at + 8))).getUint32(0);
    chunks.set(await file.slice(at, at + 4).text(), file.slice(at + 8, at + 8 + size));
    at += 8 + size + (size % 2);
  }
  const [common, sound] = [chunks.get("COMM"), chunks.get("SSND")];
  if (!common || !sound) return undefined;
  const format = await viewOf(common.slice(0, 18));
  const [channels, bytes] = [format.getUint16(0), Math.ceil(format.getUint16(6) / 8)];
  // An 80-bit float: an exponent with a bias of 16383, and a mantissa with an explicit leading one.
  const sampleRate = format.getUint32(10) * 2 ** (format.getUint16(8) - 16383 - 31);
  const compression = form === "AIFC" ? await common.slice(18, 22).text() : "none";
  const [read, frameBytes] = [readerOf(compression.toLowerCase(), bytes), channels * bytes];
  if (!read || frameBytes === 0) return undefined;

  const data = sound.slice(8 + (await viewOf(sound.slice(0, 4))).getUint32(0));
  const parts: Blob[] = [];
  for (let from = 0; from < data.size; from += FRAMES_AT_ONCE * frameBytes) {
    const view = await viewOf(data.slice(from, from + FRAMES_AT_ONCE * frameBytes));
    const mono = new Float32Array(Math.floor(view.byteLength / frameBytes));
    for (let frame = 0, at = 0; frame < mono.length; frame++) {
      let sum = 0;
      for (let channel = 0; channel < channels; channel++, at += bytes) sum += read(view, at);
      mono[frame] = sum / channels;
    }
    parts.push(pcm(mono));
  }
  return wavFile(parts, Math.round(sampleRate));
}
