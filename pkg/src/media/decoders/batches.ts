/** Groups packets so that any decoder can take over at any group. */

import type { Codec, Damage, Packet } from "../types.js";

const BATCH = { seconds: 8, samples: 1 << 21, bytes: 4 << 20, packets: 4096 };
/** Opus settles within 80 ms, and an MP3 frame may begin 511 bytes before its header. */
const PREROLL = { seconds: 0.3, bytes: 1024, packets: 128 };

export interface Batch {
  codec: Codec;
  /** The first packet of a codec that `needsFirstPacket`. */
  primer: Packet | undefined;
  /** The packets just before, which a new decoder needs to find its state. */
  preroll: Packet[];
  packets: Packet[];
}

export async function* batchesOf(
  items: AsyncIterable<Packet | Damage>,
): AsyncGenerator<Batch | Damage> {
  let batch: Batch | undefined;
  let first: Packet | undefined;
  let [seconds, bytes] = [0, 0];
  try {
    for await (const item of items) {
      // An empty packet is a pause in transmission, which the next packet's time accounts for.
      if (!("lost" in item) && item.data.length === 0) continue;
      let preroll: Packet[] = [];
      if (batch) {
        const goesOn = !("lost" in item) && item.codec === batch.codec;
        if (!goesOn || isFull(batch, seconds, bytes)) {
          const done = batch;
          [batch, seconds, bytes] = [undefined, 0, 0];
          if (goesOn) preroll = prerollFrom(done.packets);
          yield done;
        }
      }
      if ("lost" in item) {
        yield item;
        continue;
      }
      if (first?.codec !== item.codec) first = item;
      const primer = item.codec.needsFirstPacket ? first : undefined;
      batch ??= { codec: item.codec, primer, preroll, packets: [] };
      batch.packets.push(item);
      seconds += item.duration;
      bytes += item.data.length;
    }
  } finally {
    // Also before an error: what was read is still decoded.
    if (batch) yield batch;
  }
}

function isFull({ codec, packets }: Batch, seconds: number, bytes: number): boolean {
  const samples = seconds * codec.sampleRate * codec.channels;
  const sizes = { seconds, samples, bytes, packets: packets.length };
  return (Object.keys(BATCH) as (keyof typeof BATCH)[]).some((key) => sizes[key] >= BATCH[key]);
}

export function prerollFrom(packets: Packet[]): Packet[] {
  let [seconds, bytes] = [0, 0];
  const latest = packets.slice(-PREROLL.packets);
  const first = latest.findLastIndex(({ duration, data }) => {
    seconds += duration;
    bytes += data.length;
    return seconds >= PREROLL.seconds && bytes >= PREROLL.bytes;
  });
  return latest.slice(Math.max(0, first));
}
