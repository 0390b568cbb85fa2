/** Uncompressed AIFF, which neither mediabunny nor Chromium reads. */

import { FileWindow, tag, viewOf } from "../bytes.js";
import { checkLayout } from "../failures.js";
import type { Track } from "../types.js";
import { decodeBlocks, findChunk, samplesIn } from "./chunks.js";

type ReadSample = (view: DataView, at: number) => number;

/** By compression type and bytes a sample. */
const READERS: Record<string, ReadSample> = {
  "none 1": (view, at) => view.getInt8(at) / 2 ** 7,
  "none 2": (view, at) => view.getInt16(at) / 2 ** 15,
  "none 3": (view, at) => (view.getInt16(at) * 256 + view.getUint8(at + 2)) / 2 ** 23,
  "none 4": (view, at) => view.getInt32(at) / 2 ** 31,
  "sowt 2": (view, at) => view.getInt16(at, true) / 2 ** 15,
  "fl32 4": (view, at) => view.getFloat32(at),
};

export async function openAiff(file: Blob): Promise<Track> {
  const window = new FileWindow(file);
  const common = await window.read((await findChunk(window, "COMM", false)).start, 22);
  const sound = await findChunk(window, "SSND", false);
  const view = viewOf(common);
  const [channels, width] = [view.getUint16(0), Math.ceil(view.getUint16(6) / 8)];
  // The rate is an 80-bit float: a biased exponent, then a mantissa with its leading one.
  const sampleRate = Math.round(view.getUint32(10) * 2 ** (view.getUint16(8) - 16_383 - 31));
  checkLayout(sampleRate, channels);

  const type = tag(await window.read(8, 4)) === "AIFC" ? tag(common, 18) : "none";
  const read = READERS[`${type.toLowerCase().replace(/twos|in24|in32/, "none")} ${width}`];
  if (!read) return { name: `"${type}" audio in AIFF` };

  const offset = viewOf(await window.read(sound.start, 4)).getUint32(0);
  const samples = samplesIn(file, sound).slice(8 + offset);
  const stride = channels * width;
  const decode = (bytes: Uint8Array): Float32Array[] => {
    const frames = viewOf(bytes);
    return Array.from({ length: channels }, (_, channel) =>
      new Float32Array(Math.floor(bytes.length / stride)).map((_, frame) =>
        read(frames, frame * stride + channel * width),
      ),
    );
  };
  return {
    name: "AIFF audio",
    duration: Math.floor(samples.size / stride) / sampleRate,
    decode: () => decodeBlocks(samples, stride, sampleRate, decode),
  };
}
