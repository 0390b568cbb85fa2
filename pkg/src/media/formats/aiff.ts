/** AIFF and AIFF-C. */

import { FileWindow, tag, viewOf } from "../bytes.js";
import { unknownCodec } from "../codecs/others.js";
import { quickTimeCodec } from "../codecs/quicktime.js";
import { checkLayout } from "../failures.js";
import type { Container, FileSlice } from "../types.js";
import { blockContainer, findChunk, samplesIn } from "./chunks.js";
import { openJoined, type Part } from "./joined-chunks.js";

export function openAiff(file: FileSlice): Promise<Container> {
  const signature = /^FORM.{4}AIF[FC]/s;
  return openJoined(file, { signature, samplesId: "SSND", littleEndian: false, openPart });
}

async function openPart(file: FileSlice): Promise<Part> {
  const window = new FileWindow(file);
  const common = await window.read((await findChunk(window, "COMM", false)).start, 22);
  const sound = await findChunk(window, "SSND", false);
  const view = viewOf(common);
  const [channels, bits] = [view.getUint16(0), view.getUint16(6)];
  // The rate is an 80-bit float: a biased exponent, then a mantissa with its leading one.
  const sampleRate = Math.round(view.getUint32(10) * 2 ** (view.getUint16(8) - 16_383 - 31));
  checkLayout(sampleRate, channels);

  const type = tag(await window.read(8, 4)) === "AIFC" ? tag(common, 18) : "NONE";
  const codec = quickTimeCodec(type, { bits, sampleRate, channels }) ?? unknownCodec(`"${type}"`);
  const samples = await samplesIn(window, sound, false);
  const offset = viewOf(await window.read(sound.start, 4)).getUint32(0);
  const part = blockContainer(file, { ...samples, start: samples.start + 8 + offset }, codec);
  return { ...part, start: sound.start - 8, end: samples.end };
}
