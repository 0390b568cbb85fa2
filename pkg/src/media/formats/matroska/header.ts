/** What a Matroska segment says of itself and of its tracks. */

import { type FileWindow, tag, uint, viewOf } from "../../bytes.js";
import { aac } from "../../codecs/aac.js";
import { flac } from "../../codecs/flac.js";
import { mpegCodec } from "../../codecs/mpeg.js";
import { opus, plainOpusHead } from "../../codecs/opus.js";
import { alac, dolby, unknownCodec } from "../../codecs/others.js";
import { pcm } from "../../codecs/pcm.js";
import { vorbis } from "../../codecs/vorbis.js";
import { waveCodec } from "../../codecs/wave-format.js";
import { damaged } from "../../failures.js";
import type { Codec } from "../../types.js";
import { unlace } from "./blocks.js";
import { childOf, childrenOf, elementAt, ID, MAX_HEADER_BYTES } from "./ebml.js";

const AUDIO_TYPE = 2;
const MAX_HEADER_ELEMENT_BYTES = 16 << 20;

export interface Header {
  /** Where the elements after Info and Tracks begin, or the clusters if they come first. */
  body: number;
  /** Where the segment says that it ends. */
  end: number | undefined;
  duration: number | undefined;
  /** The seconds in a unit of a timestamp. */
  tick: number;
  numbers: number[];
  /** With the default one first. */
  audio: AudioTrack[];
}

export interface AudioTrack {
  number: number;
  /** The seconds of priming. */
  delay: number;
  /** The seconds in a packet, if they are all alike. */
  packetSeconds: number;
  /** What every packet begins with, and the muxer has left out. */
  prefix: Uint8Array | undefined;
  codec(firstPacket: Uint8Array): Codec;
}

/** `start` is that of an EBML header. */
export async function readHeader(window: FileWindow, start: number): Promise<Header> {
  const contents = new Map<number, Uint8Array>();
  let [body, end]: (number | undefined)[] = [];
  let at = start;
  while (!(contents.has(ID.info) && contents.has(ID.tracks))) {
    const element = elementAt(await window.read(at, MAX_HEADER_BYTES), 0);
    if (!element) break;
    const { id, size } = element;
    const content = at + element.start;
    if (id === ID.cluster) body ??= at;
    if (id === ID.segment) [at, end] = [content, size === undefined ? undefined : content + size];
    else if (size === undefined || content + size > window.size) break;
    else {
      const isWanted = (id === ID.info || id === ID.tracks) && size <= MAX_HEADER_ELEMENT_BYTES;
      if (isWanted) contents.set(id, (await window.read(content, size)).slice());
      at = content + size;
    }
  }
  const [info, entries] = [
    contents.get(ID.info),
    childrenOf(contents.get(ID.tracks), ID.trackEntry),
  ];
  if (entries.length === 0) throw damaged("its Matroska header is incomplete");
  const tick = (integer(info, ID.timestampScale) || 1e6) / 1e9;
  const duration = float(info, ID.duration) * tick;
  const isDefault = (entry: Uint8Array): number => integer(entry, ID.flagDefault) ?? 1;
  return {
    body: body ?? at,
    end,
    duration: duration > 0 && duration < Infinity ? duration : undefined,
    tick,
    numbers: entries.map((entry) => integer(entry, ID.trackNumber) ?? 0),
    audio: entries
      .filter((entry) => integer(entry, ID.trackType) === AUDIO_TYPE)
      .sort((a, b) => isDefault(b) - isDefault(a))
      .map(audioTrack),
  };
}

function integer(master: Uint8Array | undefined, id: number): number | undefined {
  const bytes = childOf(master, id);
  return bytes && uint(bytes);
}

function float(master: Uint8Array | undefined, id: number): number {
  const bytes = childOf(master, id);
  if (bytes?.length === 4) return viewOf(bytes).getFloat32(0);
  return bytes?.length === 8 ? viewOf(bytes).getFloat64(0) : 0;
}

function audioTrack(entry: Uint8Array): AudioTrack {
  const encoding = childOf(entry, ID.contentEncodings, ID.contentEncoding);
  const prefix = childOf(encoding, ID.contentCompression, ID.contentCompSettings);
  return {
    number: integer(entry, ID.trackNumber) ?? 0,
    delay: (integer(entry, ID.codecDelay) ?? 0) / 1e9,
    packetSeconds: (integer(entry, ID.defaultDuration) ?? 0) / 1e9,
    prefix,
    codec: (firstPacket) =>
      encoding && !prefix ? unknownCodec("encrypted or zipped") : codecOf(entry, firstPacket),
  };
}

/** The three headers are laced as the frames of a block are, in MP4 too. */
export function lacedVorbis(setup: Uint8Array): Codec {
  const [identification, , books] = unlace(setup, "xiph");
  return identification && books ? vorbis(identification, books) : unknownCodec("Vorbis");
}

function codecOf(entry: Uint8Array, firstPacket: Uint8Array): Codec {
  const id = tag(childOf(entry, ID.codecId) ?? new Uint8Array(), 0, 32).replaceAll("\0", "");
  const [setup, audio] = [childOf(entry, ID.codecPrivate), childOf(entry, ID.audio)];
  const sampleRate = Math.round(float(audio, ID.samplingFrequency)) || 8000;
  const channels = integer(audio, ID.channels) ?? 1;
  if (id === "A_OPUS") return opus(setup ?? plainOpusHead(channels));
  if (id.startsWith("A_MPEG/L")) return mpegCodec(firstPacket, sampleRate, channels);
  if (id === "A_AC3" || id === "A_EAC3") {
    return dolby(id === "A_AC3" ? "ac-3" : "ec-3", sampleRate, channels);
  }
  if (id.startsWith("A_PCM/")) {
    const bytes = Math.ceil((integer(audio, ID.bitDepth) ?? 16) / 8);
    const encoding = id.includes("FLOAT") ? "float" : bytes === 1 ? "unsigned" : "signed";
    return pcm({ encoding, bytes, littleEndian: !id.endsWith("BIG"), sampleRate, channels });
  }
  if (setup) {
    if (id.startsWith("A_AAC")) return aac(setup, channels);
    if (id === "A_FLAC") return flac(setup.subarray(8));
    if (id === "A_ALAC") return alac(setup.subarray(-24));
    if (id === "A_MS/ACM") return waveCodec(setup);
    if (id === "A_VORBIS") return lacedVorbis(setup);
  }
  return unknownCodec(id.replace(/^A_/, ""));
}
