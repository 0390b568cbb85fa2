/**
 * The browser's decoders. Each batch gets a new one, and its output is matched to the packets by
 * counting samples: Chromium renumbers timestamps, and an error does not name its packet.
 */

import type { Codec, Packet, Pcm } from "../types.js";
import { type Batch, prerollFrom } from "./batches.js";

/** A decoder that gives nothing for this long has hung. */
const STALL_MS = 10_000;
const ROUNDING_SECONDS = 0.001;

export interface Outcome {
  /** The samples of each packet, unless the decoder failed. */
  outputs?: Pcm[];
  /** There were as many samples as the packets hold, so the decoder skipped none. */
  isExact?: boolean;
  hasHung?: boolean;
}

/**
 * In WebKit on Linux, copying a decoder's samples crashes the page, so no trial can find it out.
 * Safari's decoders are other code, and Chromium calls itself AppleWebKit/537.
 */
export function hasWebCodecs(): boolean {
  if (typeof AudioDecoder !== "function") return false;
  return !(navigator.platform.startsWith("Linux") && navigator.userAgent.includes("AppleWebKit/6"));
}

export async function isSupported(codec: Codec): Promise<boolean> {
  if (!codec.webCodecs || !hasWebCodecs()) return false;
  const answer = await AudioDecoder.isConfigSupported(configOf(codec)).catch(() => undefined);
  return answer?.supported === true;
}

function configOf({ webCodecs, sampleRate, channels }: Codec): AudioDecoderConfig {
  return { codec: "", ...webCodecs, sampleRate, numberOfChannels: channels };
}

export async function decodeBatch({ codec, primer, preroll, packets }: Batch): Promise<Outcome> {
  const all = [...preroll, ...packets];
  if (primer && primer !== all[0]) all.unshift(primer);
  const decoded = await run(codec, all);
  if (!Array.isArray(decoded)) return decoded;
  const [first] = decoded;
  const isUniform = decoded.every(
    (pcm) => pcm.sampleRate === first?.sampleRate && pcm.channels.length === first.channels.length,
  );
  if (!isUniform) return {};
  const sampleRate = first?.sampleRate ?? codec.sampleRate;
  const length = decoded.reduce((sum, { channels }) => sum + (channels[0]?.length ?? 0), 0);
  const whole = (first?.channels ?? []).map(() => new Float32Array(length));
  let at = 0;
  for (const { channels } of decoded) {
    for (const [index, channel] of channels.entries()) whole[index]?.set(channel, at);
    at += channels[0]?.length ?? 0;
  }

  // Counted from the end, since a decoder may swallow the start.
  let left = secondsIn(packets);
  const frameAt = (): number => Math.max(0, length - Math.round(left * sampleRate));
  const outputs = packets.map(({ duration }) => {
    const from = frameAt();
    left -= duration;
    return { channels: whole.map((channel) => channel.subarray(from, frameAt())), sampleRate };
  });
  // Vorbis gives no samples for the first packet that it sees.
  const expected = secondsIn(codec.webCodecs?.codec === "vorbis" ? all.slice(1) : all);
  return { outputs, isExact: Math.abs(length / sampleRate - expected) < ROUNDING_SECONDS };
}

/** Finds the bad packets of a batch that has failed by halving it, and decodes the others. */
export async function decodeAround(batch: Batch): Promise<(Pcm | undefined)[]> {
  const outputs: (Pcm | undefined)[] = [];
  let before = batch.preroll;
  async function split(failed: Packet[]): Promise<void> {
    const middle = Math.ceil(failed.length / 2);
    for (const half of [failed.slice(0, middle), failed.slice(middle)]) {
      if (half.length === 0) continue;
      let good = (await decodeBatch({ ...batch, preroll: before, packets: half })).outputs;
      if (!good && half.length > 1) {
        await split(half);
        continue;
      }
      if (!good && before.length > 0) {
        // The last batch may have ended with the bad packet.
        before = [];
        good = (await decodeBatch({ ...batch, preroll: before, packets: half })).outputs;
      }
      outputs.push(...(good ?? [undefined]));
      before = good ? prerollFrom([...before, ...half]) : [];
    }
  }
  await split(batch.packets);
  return outputs;
}

function secondsIn(packets: Packet[]): number {
  return packets.reduce((sum, { duration }) => sum + duration, 0);
}

async function run(codec: Codec, packets: Packet[]): Promise<Pcm[] | Outcome> {
  const decoded: Pcm[] = [];
  let decoder: AudioDecoder | undefined;
  let timer: ReturnType<typeof setInterval> | undefined;
  try {
    return await new Promise<Pcm[] | Outcome>((resolve, reject) => {
      let counted = 0;
      timer = setInterval(() => {
        if (decoded.length === counted) resolve({ hasHung: true });
        counted = decoded.length;
      }, STALL_MS);
      const output = (data: AudioData): void => {
        try {
          // Firefox gives an empty output for Vorbis's first packet, and copying that throws.
          if (data.numberOfFrames > 0) decoded.push(copyOf(data));
        } catch (error) {
          reject(error);
        }
        data.close();
      };
      decoder = new AudioDecoder({ output, error: reject });
      decoder.configure(configOf(codec));
      let seconds = 0;
      for (const { data, duration } of packets) {
        const timestamp = Math.round(seconds * 1e6);
        decoder.decode(new EncodedAudioChunk({ type: "key", timestamp, data }));
        seconds += duration;
      }
      decoder.flush().then(() => resolve(decoded), reject);
    });
  } catch {
    return {};
  } finally {
    clearInterval(timer);
    if (decoder?.state !== "closed") decoder?.close();
  }
}

function copyOf(data: AudioData): Pcm {
  const channels = Array.from({ length: data.numberOfChannels }, (_, planeIndex) => {
    const channel = new Float32Array(data.numberOfFrames);
    data.copyTo(channel, { planeIndex, format: "f32-planar" });
    return channel;
  });
  return { channels, sampleRate: data.sampleRate };
}
