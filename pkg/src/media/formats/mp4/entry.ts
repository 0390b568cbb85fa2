/** A track's sample entry, which names its codec. QuickTime's has three versions. */

import { uint, viewOf } from "../../bytes.js";
import { aac } from "../../codecs/aac.js";
import { flac } from "../../codecs/flac.js";
import { mpegCodec } from "../../codecs/mpeg.js";
import { opus, opusHeadFromMp4 } from "../../codecs/opus.js";
import { alac, dolby, unknownCodec } from "../../codecs/others.js";
import { pcm } from "../../codecs/pcm.js";
import { quickTimeCodec } from "../../codecs/quicktime.js";
import { checkLayout, damaged } from "../../failures.js";
import type { Codec } from "../../types.js";
import { lacedVorbis } from "../matroska/header.js";
import { boxAt, childOf } from "./boxes.js";

/** By version, the bytes before an entry's own boxes. */
const FIELD_BYTES = [28, 44, 64];
const NAMES: Record<string, string> = {
  samr: "AMR",
  sawb: "AMR-WB",
  drms: "DRM-protected",
  aavd: "DRM-protected",
  enca: "DRM-protected",
};
/** MPEG-4's object type indications. */
const OBJECTS = { aac: [0x40, 0x66, 0x67, 0x68], mpeg: [0x69, 0x6b], vorbis: 0xdd };
const DESCRIPTOR = { stream: 3, decoder: 4, specific: 5 };
const LPCM_FLAG = { float: 1, bigEndian: 2, signed: 4 };

/** `descriptions` is the content of an "stsd" box. */
export function codecOf(
  descriptions: Uint8Array,
  timescale: number,
  firstPacket: Uint8Array,
): Codec {
  const box = boxAt(descriptions, 8);
  if (!box) throw damaged("its MP4 index names no codec");
  const [type, entry] = [box.type, descriptions.subarray(box.start, box.end)];
  const version = uint(entry, 8, 2);
  const [channels, bits, statedRate] =
    version === 2
      ? [uint(entry, 40, 4), uint(entry, 48, 4), Math.round(viewOf(entry).getFloat64(32))]
      : [uint(entry, 16, 2), uint(entry, 18, 2), uint(entry, 24, 2)];
  // The field cannot hold a rate of over 65,535 Hz.
  const sampleRate =
    statedRate > 1 && (timescale < 2 ** 16 || version === 2) ? statedRate : timescale;
  // ISO's version 1 has no more fields than its version 0.
  const extension = (name: string): Uint8Array | undefined =>
    [FIELD_BYTES[version], FIELD_BYTES[0]]
      .map((at) => entry.subarray(at))
      .map((boxes) => childOf(boxes, name) ?? childOf(boxes, "wave", name))
      .find(Boolean);
  const required = (name: string): Uint8Array => {
    const content = extension(name);
    if (!content) throw damaged(`its MP4 index has no "${name}" box`);
    return content;
  };

  switch (type) {
    case "mp4a": {
      const { object, config } = readDescriptors(required("esds").subarray(4));
      if (OBJECTS.mpeg.includes(object)) return mpegCodec(firstPacket, sampleRate, channels);
      if (OBJECTS.aac.includes(object) && config) return aac(config, channels);
      if (object === OBJECTS.vorbis && config) return lacedVorbis(config);
      return unknownCodec(`MPEG-4 type 0x${object.toString(16)}`);
    }
    case ".mp3":
    case ".mp2":
      return mpegCodec(firstPacket, sampleRate, channels);
    case "Opus":
      return opus(opusHeadFromMp4(required("dOps")));
    case "fLaC":
      return flac(required("dfLa").subarray(8));
    case "alac":
      return alac(required("alac").subarray(4));
    case "ac-3":
    case "ec-3":
      return dolby(type, sampleRate, channels);
  }
  checkLayout(sampleRate, channels);
  if (type === "lpcm") {
    const flags = uint(entry, 52, 4);
    const integer = flags & LPCM_FLAG.signed ? "signed" : "unsigned";
    const encoding = flags & LPCM_FLAG.float ? "float" : integer;
    const littleEndian = !(flags & LPCM_FLAG.bigEndian);
    return pcm({ encoding, bytes: Math.ceil(bits / 8), littleEndian, sampleRate, channels });
  }
  if (type === "ipcm" || type === "fpcm") {
    const [flags = 0, width = 0] = required("pcmC").subarray(4);
    const encoding = type === "fpcm" ? "float" : "signed";
    return pcm({
      encoding,
      bytes: width / 8,
      littleEndian: (flags & 1) === 1,
      sampleRate,
      channels,
    });
  }
  const order = extension("enda");
  const layout = { bits, sampleRate, channels, littleEndian: order && uint(order) === 1 };
  return quickTimeCodec(type, layout) ?? unknownCodec(NAMES[type] ?? `"${type}"`);
}

/** The three descriptors of an "esds" box are nested, so each begins after the last one's fields. */
function readDescriptors(bytes: Uint8Array): { object: number; config?: Uint8Array } {
  let [at, object] = [0, 0];
  while (at < bytes.length) {
    const kind = bytes[at++];
    let size = 0;
    do size = size * 128 + ((bytes[at] ?? 0) & 127);
    while ((bytes[at++] ?? 0) & 128);
    if (kind === DESCRIPTOR.specific) return { object, config: bytes.slice(at, at + size) };
    if (kind === DESCRIPTOR.decoder) [object, at] = [bytes[at] ?? 0, at + 13];
    else if (kind === DESCRIPTOR.stream) {
      // The flags announce the id of another stream, a URL, and the id of a clock.
      const flags = bytes[at + 2] ?? 0;
      at += flags & 128 ? 5 : 3;
      if (flags & 64) at += 1 + (bytes[at] ?? 0);
      if (flags & 32) at += 2;
    } else at += size;
  }
  return { object };
}
