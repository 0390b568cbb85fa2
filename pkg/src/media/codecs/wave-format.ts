/** Microsoft's WAVEFORMATEX, which names the codec of a WAV file. */

import { viewOf } from "../bytes.js";
import { checkLayout, damaged } from "../failures.js";
import type { Codec } from "../types.js";
import { adpcm } from "./adpcm.js";
import { gsm } from "./gsm.js";
import { unknownCodec } from "./others.js";
import { type Encoding, pcm } from "./pcm.js";

const FORMAT = { msAdpcm: 2, imaAdpcm: 0x11, gsm: 0x31, mp2: 0x50, mp3: 0x55, extensible: 0xfffe };
const ENCODINGS: Record<number, Encoding> = { 1: "signed", 3: "float", 6: "a-law", 7: "mu-law" };
const NAMES: Record<number, string> = { 69: "G.726", 655: "G.722", 8192: "AC-3" };

export function isMpeg(format: Uint8Array): boolean {
  return [FORMAT.mp2, FORMAT.mp3].includes(idOf(viewOf(format)));
}

export function waveCodec(format: Uint8Array): Codec {
  const view = viewOf(format);
  const [id, channels, sampleRate] = [idOf(view), view.getUint16(2, true), view.getUint32(4, true)];
  const [blockBytes, bits] = [view.getUint16(12, true), view.getUint16(14, true)];
  checkLayout(sampleRate, channels);
  const encoding = ENCODINGS[id];
  if (encoding) {
    // Samples may sit in a wider slot: 24 bits in four bytes.
    const [least, slot] = [Math.ceil(bits / 8), blockBytes / channels];
    const bytes = least === 3 && slot === 4 ? slot : least;
    const isUnsigned = encoding === "signed" && bytes === 1;
    const layout = { bytes, littleEndian: true, sampleRate, channels };
    return pcm({ encoding: isUnsigned ? "unsigned" : encoding, ...layout });
  }
  if (id === FORMAT.gsm && channels === 1) return gsm(sampleRate);
  if (id !== FORMAT.msAdpcm && id !== FORMAT.imaAdpcm) {
    return unknownCodec(NAMES[id] ?? `format 0x${id.toString(16)}`);
  }
  if (bits !== 4) return unknownCodec(`${bits}-bit ADPCM`);
  if (blockBytes < 8 * channels) throw damaged(`its header gives blocks of ${blockBytes} bytes`);
  return adpcm(id === FORMAT.msAdpcm ? "adpcm-ms" : "adpcm-ima", sampleRate, channels, blockBytes);
}

function idOf(view: DataView): number {
  const id = view.getUint16(0, true);
  // The extensible format's GUID begins with the plain format's number.
  return id === FORMAT.extensible ? view.getUint16(24, true) : id;
}
