/** Decodes a track with WebCodecs, and with the package's own decoders where that cannot. */

import { SottoError } from "../../errors.js";
import type { Assets } from "../../protocol.js";
import { undecodable } from "../failures.js";
import type { Codec, Damage, Decoded, Packet, PacketDecoder, Pcm, Track } from "../types.js";
import { type Batch, batchesOf } from "./batches.js";
import { prefetchModules } from "./wasm.js";
import { decodeAround, decodeBatch, hasWebCodecs, isSupported } from "./webcodecs.js";

/** Past this a sample is garbage. Floats may be saved at the scale of 32-bit integers. */
const LOUDEST = { compressed: 32, uncompressed: 2 ** 32 };
/** Random bytes read as floats are often in range, so a bad sample's neighbours go with it. */
const SUSPECT_FRAMES = 32;

/** Without WebCodecs nearly every file needs the wasm decoders, so they come with the model. */
export async function prefetchDecoders(assets: Assets): Promise<void> {
  // A failure comes again, to the file that needs them.
  if (!hasWebCodecs()) await prefetchModules(assets).catch(() => {});
}

export async function* decode(track: Track, assets: Assets): AsyncGenerator<Decoded | Damage> {
  let decoder: Decoder | undefined;
  for await (const batch of batchesOf(track())) {
    if ("lost" in batch) {
      yield batch;
      continue;
    }
    if (decoder?.codec !== batch.codec) decoder = new Decoder(batch.codec, assets);
    const outputs = await decoder.decode(batch);
    for (const [index, packet] of batch.packets.entries()) {
      const pcm = outputs[index];
      if (pcm) yield* withoutGarbage(pcm, packet);
      else yield { lost: packet.duration };
    }
  }
}

class Decoder {
  readonly codec: Codec;
  readonly #assets: Assets;
  #usesBrowser: Promise<boolean> | boolean;
  #own: Promise<PacketDecoder> | undefined;
  /** The last packet that the package's own decoder took. */
  #last: Packet | undefined;

  constructor(codec: Codec, assets: Assets) {
    this.codec = codec;
    this.#assets = assets;
    this.#usesBrowser = isSupported(codec);
  }

  /** The samples of each packet, or nothing for one that is bad. */
  async decode(batch: Batch): Promise<(Pcm | undefined)[]> {
    if (!(await this.#usesBrowser)) return this.#decodeWith(await this.#openOwn(), batch);
    const { outputs, isExact, hasHung } = await decodeBatch(batch);
    if (outputs && isExact) return outputs;
    this.#usesBrowser = !hasHung;
    const own = await this.#openOwn().catch((error: unknown) => {
      if (hasHung) throw error;
    });
    // WebCodecs does not say which packet it failed on.
    if (own) return this.#decodeWith(own, batch);
    return (outputs ?? (await decodeAround(batch))).map((pcm, index) => {
      const isSwallowed = !pcm?.channels[0]?.length && batch.packets[index]?.duration;
      return isSwallowed ? undefined : pcm;
    });
  }

  #openOwn(): Promise<PacketDecoder> {
    const open = async (): Promise<PacketDecoder> => {
      if (!this.codec.openDecoder) throw undecodable(`${this.codec.name} audio`);
      return this.codec.openDecoder(this.#assets).catch((cause: unknown) => {
        throw cause instanceof SottoError
          ? cause
          : undecodable(`this ${this.codec.name} audio`, cause);
      });
    };
    this.#own ??= open();
    return this.#own;
  }

  #decodeWith(own: PacketDecoder, { preroll, packets }: Batch): (Pcm | undefined)[] {
    const decodeOne = ({ data }: Packet): Pcm | undefined => {
      try {
        return { channels: own.decode(data), sampleRate: this.codec.sampleRate };
      } catch {
        own.reset?.();
        return undefined;
      }
    };
    if (preroll.at(-1) !== this.#last) {
      own.reset?.();
      for (const packet of preroll) decodeOne(packet);
    }
    this.#last = packets.at(-1);
    return packets.map(decodeOne);
  }
}

/** The stretches of a packet's samples that can be sound, and the damage between them. */
function* withoutGarbage(pcm: Pcm, { codec, time, duration }: Packet): Generator<Decoded | Damage> {
  const { channels, sampleRate } = pcm;
  const length = channels[0]?.length ?? 0;
  // A decoder that has just started gives the end of a packet, or nothing.
  const start = time + duration - length / sampleRate;
  const loudest = codec.isUncompressed ? LOUDEST.uncompressed : LOUDEST.compressed;
  let isBad: Uint8Array | undefined;
  for (const channel of channels) {
    for (let at = 0; at < length; at++) {
      if (Math.abs(channel[at] as number) <= loudest) continue;
      isBad ??= new Uint8Array(length);
      isBad.fill(1, Math.max(0, at - SUSPECT_FRAMES), at + SUSPECT_FRAMES);
    }
  }
  for (let from = 0, to = 0; from < length; from = to) {
    const change = isBad?.indexOf(isBad[from] ? 0 : 1, from) ?? -1;
    to = change < 0 ? length : change;
    if (isBad?.[from]) yield { lost: (to - from) / sampleRate };
    else {
      const stretch = channels.map((channel) => channel.subarray(from, to));
      yield { channels: stretch, sampleRate, time: start + from / sampleRate };
    }
  }
}
