/** WAV and RF64, also when several are joined end to end. */

import { FileWindow, tag, viewOf } from "../bytes.js";
import { isMpeg, waveCodec } from "../codecs/wave-format.js";
import type { Container, Damage, FileSlice, Packet } from "../types.js";
import { blockContainer, findChunk, isPlaceholder, samplesIn } from "./chunks.js";
import { openJoined, type Part } from "./joined-chunks.js";
import { openMpeg } from "./mpeg.js";

const MAX_FORMAT_BYTES = 64;

export function openWav(file: FileSlice): Promise<Container> {
  const signature = /^(RIFF|RF64).{4}WAVE/s;
  return openJoined(file, { signature, samplesId: "data", littleEndian: true, openPart });
}

async function openPart(file: FileSlice): Promise<Part> {
  const window = new FileWindow(file);
  const { start, size } = await findChunk(window, "fmt ", true);
  const format = (await window.read(start, Math.min(size, MAX_FORMAT_BYTES))).slice();
  const data = await findChunk(window, "data", true);
  if (tag(await window.read(0, 4)) === "RF64") {
    // RF64 keeps the size of its samples in a chunk of its own.
    const sizes = await window.read((await findChunk(window, "ds64", true)).start, 16);
    data.size = Math.max(0, Number(viewOf(sizes).getBigInt64(8, true)));
  }
  const samples = await samplesIn(window, data, true);
  const declaresLength = data.size > 0 && !isPlaceholder(data.size);
  const place = { start: data.start - 8, end: samples.end, declaresLength };
  if (!isMpeg(format)) return { ...blockContainer(file, samples, waveCodec(format)), ...place };
  const { tracks, duration = 0 } = await openMpeg(file.slice(samples.start, samples.end));
  const lost = (samples.missing * duration) / (samples.end - samples.start);
  async function* read(): AsyncGenerator<Packet | Damage> {
    yield* tracks[0]?.() ?? [];
    if (lost > 0) yield { lost };
  }
  return { tracks: [read], duration: duration + lost, ...place };
}
