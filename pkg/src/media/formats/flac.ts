/** Native FLAC files. A frame states its time, but only its checksum shows where it ends. */

import { crcStep, FileWindow, hasTag, tag, uint } from "../bytes.js";
import { type FlacCodec, flac, MAX_HEADER_BYTES, STREAMINFO_BYTES } from "../codecs/flac.js";
import type { Container, Damage, FileSlice, Packet } from "../types.js";
import { areTags } from "./tags.js";

const SIGNATURE = "fLaC";
const crc16 = crcStep(16, 0x8005);
/** A frame's bytes look like a header once in millions, so past this many it is the frame that is bad. */
const MAX_FALSE_HEADERS = 2;
/** What may follow a frame, other than a frame. */
const AFTER_FRAME = /^($|TAG|ID3|APETAGEX|fLaC|\0{8})/;

export async function openFlac(file: FileSlice): Promise<Container> {
  const { codec } = await readMetadata(new FileWindow(file), 0);
  return {
    tracks: [() => read(new FileWindow(file))],
    duration: codec.totalFrames / codec.sampleRate || undefined,
    declaresLength: codec.totalFrames > 0,
  };
}

/** `end` is where the frames should begin. */
async function readMetadata(
  window: FileWindow,
  start: number,
): Promise<{ codec: FlacCodec; end: number }> {
  const codec = flac(await window.read(start + 8, STREAMINFO_BYTES));
  for (let at = start + SIGNATURE.length; at < window.size; ) {
    const header = await window.read(at, 4);
    const size = uint(header, 1, 3);
    if (uint(header) === 0) break;
    at += 4 + size;
    if ((header[0] ?? 0) & 0x80 && at <= window.size) return { codec, end: at };
  }
  // The chain of blocks is broken, so the frames are searched for.
  return { codec, end: start + 8 + STREAMINFO_BYTES };
}

async function* read(window: FileWindow): AsyncGenerator<Packet | Damage> {
  let time = 0;
  // Files may have been joined end to end.
  for (let at = 0; at < window.size; ) {
    const { codec, end: start } = await readMetadata(window, at);
    const { sampleRate, totalFrames } = codec;
    const beginsFile = (bytes: Uint8Array, index: number): boolean =>
      hasTag(bytes, index, SIGNATURE) && uint(bytes, index + 5, 3) === STREAMINFO_BYTES;
    /** The number of the first sample, which is not 0 in a piece of a stream, and of the next. */
    let [origin, next] = [0, 0];
    let goodEnd = start;
    for (at = start; ; ) {
      at = await window.find(
        at,
        MAX_HEADER_BYTES,
        (b, i) => codec.headerAt(b, i) || beginsFile(b, i),
      );
      const bytes = await window.read(at, codec.maxBytes + MAX_HEADER_BYTES);
      const header = codec.headerAt(bytes, 0);
      if (!header) break;
      const isLast = header.first + header.count === totalFrames;
      const length = frameLength(codec, bytes, isLast);
      if (!length) {
        at++;
        continue;
      }
      // Numbers may also start again. Frames stay in order, whatever they say.
      if (at === start || header.first < next)
        [origin, next] = [origin + header.first - next, header.first];
      if (header.first > next) yield { lost: 0 };
      const [data, duration] = [bytes.subarray(0, length), header.count / sampleRate];
      yield { codec, data, time: time + (header.first - origin) / sampleRate, duration };
      next = header.first + header.count;
      at += length;
      goodEnd = at;
    }
    const junk = (await areTags(window, goodEnd, at)) ? 0 : at - goodEnd;
    const estimate = goodEnd > start ? (junk * (next - origin)) / (goodEnd - start) : junk;
    const missing = totalFrames > 0 ? Math.max(0, totalFrames - (next - origin)) : estimate;
    if (missing > 0) yield { lost: missing / sampleRate };
    time += (next - origin + missing) / sampleRate;
  }
}

/** The length of the frame that `bytes` begin with, unless it is damaged. */
function frameLength(codec: FlacCodec, bytes: Uint8Array, isLast: boolean): number | undefined {
  let [crc, falseHeaders, metFor] = [0, 0, 0];
  let unconfirmed: number | undefined;
  for (let end = 1; end <= bytes.length; end++) {
    crc = crc16(crc, bytes[end - 1] as number);
    if (bytes[end] === 0xff && codec.headerAt(bytes, end)) {
      if (crc === 0) return end;
      if (++falseHeaders > MAX_FALSE_HEADERS) break;
    }
    // The checksum is also met by chance, once in 65,536 bytes. Zeros keep it met, and its own two
    // bytes may be zeros.
    metFor = crc === 0 ? metFor + 1 : 0;
    if (metFor === 0 || metFor > 3) continue;
    if (isLast || AFTER_FRAME.test(tag(bytes, end, 8))) unconfirmed = end;
  }
  return unconfirmed;
}
