/** WAV and RF64, also when several are joined end to end. */

import { FileWindow, tag, viewOf } from "../bytes.js";
import { isMpeg, waveCodec } from "../codecs/wave-format.js";
import { joined } from "../timestamps.js";
import type { Container, Damage, Packet, Track } from "../types.js";
import { blockContainer, chunkEnd, findChunk, isPlaceholder, samplesIn } from "./chunks.js";
import { openMpeg } from "./mpeg.js";

const MAX_FORMAT_BYTES = 64;
const SIGNATURE_BYTES = 12;

export async function openWav(file: Blob): Promise<Container> {
  const parts: Container[] = [];
  for (let start = 0; start < file.size; ) {
    const { part, end } = await openPart(file.slice(start));
    parts.push(part);
    start += end;
  }
  const read: Track = () => joined(parts.flatMap(({ tracks }) => tracks).map((track) => track()));
  const duration = parts.reduce((sum, part) => sum + (part.duration ?? 0), 0);
  return { tracks: [read], duration, declaresLength: parts.some((part) => part.declaresLength) };
}

/** `end` is where the next part begins, or the end of the file. */
async function openPart(file: Blob): Promise<{ part: Container; end: number }> {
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
  const isDeclared = data.size > 0 && !isPlaceholder(data.size);
  const end = await nextPart(window, samples.end);
  if (!isMpeg(format)) {
    const part = blockContainer(file, samples, waveCodec(format));
    return { part: { ...part, declaresLength: isDeclared }, end };
  }
  const { tracks, duration = 0 } = await openMpeg(file.slice(samples.start, samples.end));
  const lost = (samples.missing * duration) / (samples.end - samples.start);
  async function* read(): AsyncGenerator<Packet | Damage> {
    yield* tracks[0]?.() ?? [];
    if (lost > 0) yield { lost };
  }
  return { part: { tracks: [read], duration: duration + lost, declaresLength: isDeclared }, end };
}

async function nextPart(window: FileWindow, from: number): Promise<number> {
  for (let at: number | undefined = from; at !== undefined && at < window.size; ) {
    // A chunk of an odd size may be padded.
    if ((await window.read(at, 1))[0] === 0) at++;
    const signature = tag(await window.read(at, SIGNATURE_BYTES), 0, SIGNATURE_BYTES);
    if (/^(RIFF|RF64).{4}WAVE/s.test(signature)) return at;
    at = await chunkEnd(window, at, true);
  }
  return window.size;
}
