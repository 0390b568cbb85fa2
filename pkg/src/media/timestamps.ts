/** Tells a real gap in a container's timestamps from jitter, and from a timestamp that is corrupt. */

import type { Damage, Packet } from "./types.js";

/** Timestamps stray this far from the sample count without any audio being missing. */
export const JITTER_SECONDS = 0.1;
/** One corrupt field can shift a whole Matroska cluster, which lasts up to 33 s. */
const LOOKAHEAD = { seconds: 40, items: 8192, bytes: 16 << 20 };

/**
 * Puts packets end to end, except at a jump forwards that the packets after it bear out. A jump
 * backwards is never followed, since that would drop audio.
 */
export async function* steadied(
  items: AsyncIterable<Packet | Damage>,
): AsyncGenerator<Packet | Damage> {
  const source = items[Symbol.asyncIterator]();
  const ahead: (Packet | Damage)[] = [];
  /** When the next packet is due by the container's clock, and how far that clock was set back. */
  let [due, setBack] = [Number.NaN, 0];
  let isAfterDamage = false;

  async function peek(index: number): Promise<Packet | Damage | undefined> {
    if (index === ahead.length) {
      const next = await source.next();
      if (!next.done) ahead.push(next.value);
    }
    return ahead[index];
  }

  /** How much of the first packet's `jump` lasts. */
  async function lasting(jump: number, tolerance: number): Promise<number> {
    let [least, seconds, bytes] = [jump, 0, 0];
    for (let index = 0; index < LOOKAHEAD.items; index++) {
      const item = await peek(index);
      if (!item || seconds > LOOKAHEAD.seconds || bytes > LOOKAHEAD.bytes) break;
      if ("lost" in item) continue;
      const drift = item.time - due - seconds;
      if (jump < 0 && drift >= -JITTER_SECONDS) return 0;
      // A timestamp that is far too early says nothing about this one.
      if (jump > 0 && drift >= -JITTER_SECONDS) least = Math.min(least, drift);
      if (jump > 0 && least <= tolerance) return 0;
      seconds += item.duration;
      bytes += item.data.length;
    }
    // Within the jitter, the packet's own timestamp is the better guess.
    return jump - least < JITTER_SECONDS ? jump : least;
  }

  for (let item = await peek(0); item; ahead.shift(), item = await peek(0)) {
    if ("lost" in item) {
      isAfterDamage = true;
      yield item;
      continue;
    }
    const isFirst = Number.isNaN(due);
    if (isFirst) due = Math.min(0, item.time);
    const tolerance = isFirst || isAfterDamage ? 0 : JITTER_SECONDS;
    const jump = item.time - due;
    if (jump > tolerance || jump < -JITTER_SECONDS) {
      const kept = await lasting(jump, tolerance);
      due += kept;
      setBack -= Math.min(kept, 0);
    }
    yield { ...item, time: due + setBack };
    due += item.duration;
    isAfterDamage = false;
  }
}

/** Plays recordings that were joined one after another. The times of each count from its own start. */
export async function* joined(
  parts: AsyncIterable<AsyncIterable<Packet | Damage>> | Iterable<AsyncIterable<Packet | Damage>>,
): AsyncGenerator<Packet | Damage> {
  let end = 0;
  for await (const part of parts) {
    const offset = end;
    for await (const item of part) {
      end = "lost" in item ? end + item.lost : offset + item.time + item.duration;
      yield "lost" in item ? item : { ...item, time: offset + item.time };
    }
  }
}
