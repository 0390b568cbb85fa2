/** MPEG audio, layers II and III, by ISO/IEC 11172-3 and 13818-3. */

import { hasTag, tag, uint } from "../bytes.js";
import { openSymphonia } from "../decoders/wasm.js";
import type { Codec } from "../types.js";
import { unknownCodec } from "./others.js";

/** In kbit/s, for the indexes 1 to 14. */
const BITRATES = {
  mp2: [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
  mp3: [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
  lowRate: [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
};
const RATES = [44100, 48000, 32000];
/** By the version's two bits: MPEG 2.5, reserved, MPEG-2 and MPEG-1. */
const RATE_DIVISORS = [4, undefined, 2, 1];
const LAYERS = [undefined, "mp3", "mp2"] as const;
/** What a decoder's filter bank adds to the encoder's delay. */
const DECODER_DELAY = 529;

export interface FrameHeader {
  /** Equal for frames that one decoder can take. */
  kind: string;
  /** In bytes, with the header. */
  length: number;
  duration: number;
  codec(): Codec;
}

export function mpegHeader(bytes: Uint8Array, at: number): FrameHeader | undefined {
  if (bytes[at] !== 0xff || (bytes[at + 1] ?? 0) < 0xe0) return undefined;
  const bits = uint(bytes, at + 1, 3);
  const [divisor, layer] = [RATE_DIVISORS[(bits >> 19) & 3], LAYERS[(bits >> 17) & 3]];
  if (!divisor || !layer) return undefined;
  const bitrate = BITRATES[divisor > 1 ? "lowRate" : layer][((bits >> 12) & 15) - 1];
  const sampleRate = (RATES[(bits >> 10) & 3] ?? 0) / divisor;
  if (!bitrate || !sampleRate) return undefined;
  const channels = ((bits >> 6) & 3) === 3 ? 1 : 2;
  const frames = layer === "mp3" && divisor > 1 ? 576 : 1152;
  // ffmpeg writes it by default, and the decoders hold to the standard.
  const isForbidden = layer === "mp2" && channels === 1 && bitrate > 192;
  const duration = frames / sampleRate;
  return {
    kind: `${layer} ${sampleRate} ${channels}`,
    length: Math.floor((frames * 125 * bitrate) / sampleRate) + ((bits >> 9) & 1),
    duration,
    codec: () =>
      isForbidden
        ? unknownCodec(`${bitrate} kbit/s mono MP2`)
        : {
            name: layer.toUpperCase(),
            sampleRate,
            channels,
            durationOf: () => duration,
            // FFmpeg's decoder, which Chromium and Firefox have, takes layer II as well.
            webCodecs: { codec: "mp3" },
            openDecoder: (assets) => openSymphonia(assets, layer, sampleRate, channels),
          },
  };
}

/** In a container, whose own word on the rate and the channels is often wrong. */
export function mpegCodec(firstPacket: Uint8Array, sampleRate: number, channels: number): Codec {
  const stated = RATE_DIVISORS.flatMap((divisor, version) =>
    RATES.map((rate, index) => ({ rate: rate / (divisor ?? Number.NaN), version, index })),
  ).find(({ rate }) => rate === sampleRate);
  // The first packet may be damaged, so there is a header made from the container's word too.
  const made = [0xff, 0xe3 | ((stated?.version ?? 3) << 3), 0x10 | ((stated?.index ?? 0) << 2)];
  const header =
    mpegHeader(firstPacket, 0) ?? mpegHeader(Uint8Array.of(...made, channels === 1 ? 0xc0 : 0), 0);
  return (header as FrameHeader).codec();
}

/** What an encoder says of a file, in a first frame that holds no audio. */
export interface EncoderHeader {
  /** The frames that follow. */
  count: number | undefined;
  /** The samples of priming. */
  delay: number;
}

export function encoderHeader(frame: Uint8Array): EncoderHeader | undefined {
  if (hasTag(frame, 36, "VBRI")) return { count: uint(frame, 50, 4) || undefined, delay: 0 };
  // It follows the side information, whose size depends on the version and the channels.
  const start = [13, 21, 36].find((at) => hasTag(frame, at, "Xing") || hasTag(frame, at, "Info"));
  if (start === undefined) return undefined;
  const flags = uint(frame, start + 4, 4);
  // The optional fields are the frames, the bytes, a seek table and the quality.
  const end = [4, 4, 100, 4].reduce((at, size, bit) => at + ((flags >> bit) & 1) * size, start + 8);
  const hasDelay = /^(LAME|Lav[cf])/.test(tag(frame, end));
  return {
    count: (flags & 1 && uint(frame, start + 8, 4)) || undefined,
    delay: hasDelay ? (uint(frame, end + 21, 3) >> 12) + DECODER_DELAY : 0,
  };
}
