/** Opus, by RFC 6716 and RFC 7845. */

import { bytesOf, concat, viewOf } from "../bytes.js";
import { openLibopus } from "../decoders/wasm.js";
import type { Codec } from "../types.js";

const SAMPLE_RATE = 48_000;
const HEAD_BYTES = 19;

export interface OpusCodec extends Codec {
  /** The seconds of priming. */
  preSkip: number;
}

/** From an "OpusHead" packet. */
export function opus(head: Uint8Array): OpusCodec {
  const description = head.slice();
  const view = viewOf(description);
  const [channels, preSkip] = [view.getUint8(9), view.getUint16(10, true) / SAMPLE_RATE];
  // Priming is dropped by its time. A decoder would drop it again from every batch.
  view.setUint16(10, 0);
  const [streamCount, coupledStreamCount, ...mapping] = head.subarray(HEAD_BYTES);
  const isMapped = view.getUint8(HEAD_BYTES - 1) !== 0;
  const streams = isMapped && { streamCount, coupledStreamCount, channelMappingTable: mapping };
  return {
    name: "Opus",
    sampleRate: SAMPLE_RATE,
    channels,
    preSkip,
    durationOf,
    webCodecs: { codec: "opus", description },
    openDecoder: (assets) => openLibopus(assets, { channels, ...streams }),
  };
}

/** The head of a mono or stereo stream, for a container that leaves it out. */
export function plainOpusHead(channels: number): Uint8Array {
  return concat([bytesOf("OpusHead"), [1, channels, 0, 0, 0x80, 0xbb, 0, 0, 0, 0, 0]]);
}

/** MP4's "dOps" box has the head's fields, in big-endian order. */
export function opusHeadFromMp4(box: Uint8Array): Uint8Array {
  const numbers = [3, 2, 7, 6, 5, 4, 9, 8].map((at) => box[at] ?? 0);
  return concat([bytesOf("OpusHead"), [1, box[1] ?? 0], numbers, box.subarray(10)]);
}

function durationOf(data: Uint8Array): number {
  const toc = data[0];
  if (toc === undefined) return 0;
  const config = toc >> 3;
  // SILK, hybrid and CELT.
  const sizes = config < 12 ? [10, 20, 40, 60] : config < 16 ? [10, 20] : [2.5, 5, 10, 20];
  const count = [1, 2, 2][toc & 3] ?? (data[1] ?? 0) & 63;
  const milliseconds = count * (sizes[config % sizes.length] as number);
  // A packet holds 120 ms at most, so this one is corrupt, and is taken for a usual one.
  return (milliseconds > 120 ? 20 : milliseconds) / 1000;
}
