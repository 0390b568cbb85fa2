/** Turns the pages of one logical stream into timed packets. */

import { concat, hasTag, tag } from "../../bytes.js";
import { flac } from "../../codecs/flac.js";
import { opus } from "../../codecs/opus.js";
import { vorbis } from "../../codecs/vorbis.js";
import { damaged, undecodable } from "../../failures.js";
import type { Codec, Damage, Packet } from "../../types.js";
import type { Junk, Page } from "./pages.js";

/** Only cover art is larger. */
const MAX_PACKET_BYTES = 4 << 20;
/** In FLAC's first packet, where the content of STREAMINFO begins. */
const STREAMINFO_AT = 17;
/** The byte rate that is assumed of a stream that has given no audio yet: 64 kbit/s. */
const USUAL_BYTES_A_SECOND = 8000;

export function isAudio({ parts: [head] }: Page): boolean {
  return head !== undefined && /^(OpusHead|.vorbis|.FLAC|Speex)/s.test(tag(head, 0, 8));
}

export class Stream {
  readonly serial: number;
  /** The time at which its last packet ends. */
  end: number;
  isFinished = false;
  readonly #followsAnother: boolean;
  #head: Uint8Array | undefined;
  #codec: Codec | undefined;
  /** What to add to a granule position, in seconds, to get a time in the file. */
  #offset: number;
  #sequence: number | undefined;
  #unfinished: Uint8Array | undefined;
  /** Since its last page. */
  #junk: Junk = { bytes: 0, isPage: false };
  #isAfterLoss = false;
  #held = { bytes: 0, seconds: 0 };

  /** `start` is where the stream before it in a chain has ended. */
  constructor(serial: number, start: number | undefined) {
    this.serial = serial;
    this.#followsAnother = start !== undefined;
    this.end = this.#offset = start ?? 0;
  }

  skip({ bytes, isPage }: Junk): void {
    this.#junk = { bytes: this.#junk.bytes + bytes, isPage: this.#junk.isPage || isPage };
  }

  *take(page: Page): Generator<Packet | Damage> {
    const isFirstAudio = this.#held.bytes === 0;
    if (this.#sequence !== undefined && page.sequence !== this.#sequence + 1) {
      this.#unfinished = undefined;
      // A recording of a broadcast has the headers, and then the pages of the moment.
      this.#isAfterLoss ||= !isFirstAudio || this.#junk.bytes > 0;
    }
    const skipped = this.#junk.bytes;
    [this.#sequence, this.isFinished] = [page.sequence, page.isLast];
    this.#junk = { bytes: 0, isPage: false };
    const packets = this.#assemble(page).filter((data) => !this.#takeHeader(data));
    if (packets.length === 0) return;
    const codec = this.#codec;
    if (!codec) throw damaged("its Vorbis header is lost");

    const durations = packets.map((data) => codec.durationOf?.(data) ?? 0);
    const seconds = durations.reduce((sum, duration) => sum + duration, 0);
    let start = this.end;
    if (page.granule !== undefined) {
      const stated = this.#offset + page.granule / codec.sampleRate - seconds;
      if (isFirstAudio && !this.#isAfterLoss && stated > start) this.#offset -= stated - start;
      // The last page's position leaves out the padding, so it may seem to begin too early.
      else start = isFirstAudio && !page.isLast ? stated : Math.max(start, stated);
    } else if (this.#isAfterLoss) start += this.#secondsIn(skipped);

    if (this.#isAfterLoss) yield { lost: 0 };
    this.#isAfterLoss = false;
    this.end = start;
    for (const [index, data] of packets.entries()) {
      const duration = durations[index] as number;
      yield { codec, data, time: this.end, duration };
      this.end += duration;
      this.#held.bytes += data.length;
    }
    this.#held.seconds += seconds;
  }

  /** Reports the pages that were lost at its end. Taggers append to finished files. */
  *finish(): Generator<Damage> {
    const bytes = this.isFinished && !this.#junk.isPage ? 0 : this.#junk.bytes;
    const partial = this.#unfinished?.length ?? 0;
    if (bytes + partial === 0) return;
    // However few the bytes, they were part of a packet.
    const lost = Math.max(this.#secondsIn(bytes + partial), 0.01);
    this.end += lost;
    yield { lost };
  }

  #secondsIn(bytes: number): number {
    const held = this.#held;
    return bytes / (held.seconds > 0 ? held.bytes / held.seconds : USUAL_BYTES_A_SECOND);
  }

  #assemble({ parts, isContinued, isUnfinished }: Page): Uint8Array[] {
    const packets: (Uint8Array | undefined)[] = [...parts];
    const [before, first] = [this.#unfinished, parts[0]];
    if (isContinued && first) {
      packets[0] = before && before.length < MAX_PACKET_BYTES ? concat([before, first]) : undefined;
    }
    this.#unfinished = isUnfinished ? packets.pop() : undefined;
    return packets.filter((packet) => packet !== undefined);
  }

  /** Says whether the packet was a header. They are told by their content, since some may be lost. */
  #takeHeader(data: Uint8Array): boolean {
    if (!this.#head) {
      this.#head = data;
      if (hasTag(data, 0, "Speex")) throw undecodable("Speex audio");
      if (hasTag(data, 1, "FLAC")) this.#codec = flac(data.subarray(STREAMINFO_AT));
      if (hasTag(data, 0, "OpusHead")) {
        const codec = opus(data);
        this.#codec = codec;
        if (!this.#followsAnother) this.end = this.#offset = -codec.preSkip;
      }
      return true;
    }
    if (hasTag(this.#head, 1, "FLAC")) return data[0] !== 0xff;
    if (hasTag(this.#head, 0, "Opus")) return hasTag(data, 0, "OpusTags");
    if (hasTag(data, 0, "\x05vorbis")) this.#codec = vorbis(this.#head, data);
    return ((data[0] ?? 0) & 1) === 1;
  }
}
