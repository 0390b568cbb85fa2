/** AAC, by ISO/IEC 14496-3. */

import { bitReader } from "../bytes.js";
import { openSymphonia } from "../decoders/wasm.js";
import type { Codec } from "../types.js";
import type { FrameHeader } from "./mpeg.js";

const RATES = [
  96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350,
];
const OBJECT = { lc: 2, ltp: 4, sbr: 5, ps: 29 };
const END_ELEMENT = 7;

/** From an AudioSpecificConfig, which may leave the channels to the container. */
export function aac(config: Uint8Array, statedChannels: number): Codec {
  const read = bitReader(config);
  const objectType = (): number => {
    const type = read(5);
    return type === 31 ? 32 + read(6) : type;
  };
  const rate = (): number => RATES[read(4)] ?? read(24);
  const [type, sampleRate, layout] = [objectType(), rate(), read(4)];
  const isHighEfficiency = type === OBJECT.sbr || type === OBJECT.ps;
  const [, core] = isHighEfficiency ? [rate(), objectType()] : [sampleRate, type];
  const frames = read(1) ? 960 : 1024;
  const channels = channelsOf(layout) ?? statedChannels;
  // Of HE-AAC, symphonia decodes the core. That holds the lower half of the spectrum, and the speech.
  const open = opener(sampleRate, channels, (data) => data);
  return {
    name: "AAC",
    sampleRate,
    channels,
    durationOf: core <= OBJECT.ltp ? () => frames / sampleRate : undefined,
    webCodecs: { codec: `mp4a.40.${type <= OBJECT.ltp ? OBJECT.lc : type}`, description: config },
    openDecoder: isPlain(core, layout) && frames === 1024 ? open : undefined,
  };
}

/** symphonia decodes only these. A browser is asked for LC, and goes by what the stream says. */
function isPlain(objectType: number, layout: number): boolean {
  return objectType === OBJECT.lc && (layout === 1 || layout === 2);
}

/** `blockOf` gives a packet's raw data block. */
function opener(
  sampleRate: number,
  channels: number,
  blockOf: (packet: Uint8Array) => Uint8Array,
): Codec["openDecoder"] {
  return async (assets) => {
    const decoder = await openSymphonia(assets, "aac", sampleRate, channels);
    function decode(packet: Uint8Array): Float32Array[] {
      const block = blockOf(packet);
      // One bad block in eight begins so, and symphonia would take it for silence.
      if ((block[0] ?? 0) >> 5 === END_ELEMENT) throw new Error("The block holds no audio.");
      return decoder.decode(block);
    }
    return { ...decoder, decode };
  };
}

function channelsOf(layout: number): number | undefined {
  return [undefined, 1, 2, 3, 4, 5, 6, 8][layout];
}

/** The header of a frame of ADTS, which is how a bare .aac file holds AAC. */
export function adtsHeader(bytes: Uint8Array, at: number): FrameHeader | undefined {
  if (bytes[at] !== 0xff || ((bytes[at + 1] ?? 0) & 0xf6) !== 0xf0) return undefined;
  const read = bitReader(bytes.subarray(at + 2, at + 7));
  const [profile, rateIndex, , layout, , length, , blocks] = [2, 4, 1, 3, 4, 13, 11, 2].map(
    read,
  ) as [number, number, number, number, number, number, number, number];
  const sampleRate = RATES[rateIndex];
  if (!sampleRate || length < 8) return undefined;
  const channels = channelsOf(layout) ?? 2;
  // The header is two bytes longer with a checksum.
  const blockOf = (frame: Uint8Array): Uint8Array => frame.subarray((frame[1] ?? 0) & 1 ? 7 : 9);
  const codec = (): Codec => ({
    name: "AAC",
    sampleRate,
    channels,
    webCodecs: { codec: `mp4a.40.${OBJECT.lc}` },
    // With no layout here, the first frame describes it.
    needsFirstPacket: layout === 0,
    openDecoder: isPlain(profile + 1, layout) ? opener(sampleRate, channels, blockOf) : undefined,
  });
  const duration = ((blocks + 1) * 1024) / sampleRate;
  return { kind: `AAC ${profile} ${sampleRate} ${layout}`, length, duration, codec };
}
