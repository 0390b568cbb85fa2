/** The codecs that need only a few lines. */

import { bitReader, viewOf } from "../bytes.js";
import { openSymphonia } from "../decoders/wasm.js";
import type { Codec } from "../types.js";

/** One that nothing here decodes. Its first packet gives `unsupported-audio`, with this name. */
export function unknownCodec(name: string): Codec {
  return { name, sampleRate: 0, channels: 0 };
}

/** Only some browsers decode these. */
export function dolby(codec: "ac-3" | "ec-3", sampleRate: number, channels: number): Codec {
  const blocksIn = (data: Uint8Array): number =>
    codec === "ac-3" ? 6 : ([1, 2, 3][((data[4] ?? 0) >> 4) & 3] ?? 6);
  return {
    name: codec === "ac-3" ? "AC-3" : "E-AC-3",
    sampleRate,
    channels,
    durationOf: (data) => (256 * blocksIn(data)) / sampleRate,
    webCodecs: { codec },
  };
}

/** `cookie` is the 24 bytes of an ALACSpecificConfig. */
export function alac(cookie: Uint8Array): Codec {
  const view = viewOf(cookie);
  const [frames, channels, sampleRate] = [view.getUint32(0), view.getUint8(9), view.getUint32(20)];
  return {
    name: "ALAC",
    sampleRate,
    channels,
    durationOf(data) {
      const read = bitReader(data);
      // The 20th bit marks a short frame, whose length follows three more flags.
      const [, isShort, , length] = [read(19), read(1), read(3), read(32)];
      return (isShort ? Math.min(length, frames) : frames) / sampleRate;
    },
    openDecoder: (assets) => openSymphonia(assets, "alac", sampleRate, channels, cookie),
  };
}
