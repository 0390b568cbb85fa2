/** The decoders that are fetched when they are first needed: symphonia's, and libopus. */

import type { Decoder } from "../../../wasm/codecs/codecs.js";
import type { Assets } from "../../protocol.js";
import { type Bindings, compile, importAsset } from "../../worker/modules.js";
import type { PacketDecoder } from "../types.js";

type Libopus = typeof import("./libopus.js");
type OpusLayout = ConstructorParameters<Libopus["OpusDecoder"]>[0];

export async function prefetchModules(assets: Assets): Promise<void> {
  await Promise.all([compile(assets, "codecs"), importAsset(assets.opus)]);
}

/** Each decoder has an instance of its own, which the garbage collector frees. */
export async function openSymphonia(
  assets: Assets,
  ...settings: ConstructorParameters<typeof Decoder>
): Promise<PacketDecoder> {
  const { bind, module } = await compile(assets, "codecs");
  const open = (): Decoder => {
    const bindings = bind() as Bindings["codecs"];
    bindings.initSync({ module });
    return new bindings.Decoder(...settings);
  };
  let decoder = open();
  return {
    decode(data) {
      try {
        return Array.from({ length: decoder.decode(data) }, (_, index) => decoder.channel(index));
      } catch (error) {
        // symphonia panics on some bad packets, and the instance does not survive that.
        if (error instanceof WebAssembly.RuntimeError) decoder = open();
        throw error;
      }
    },
    reset: () => decoder.reset(),
  };
}

export async function openLibopus(assets: Assets, layout: OpusLayout): Promise<PacketDecoder> {
  const { OpusDecoder } = await importAsset<Libopus>(assets.opus);
  const decoder = new OpusDecoder(layout);
  await decoder.ready;
  return {
    decode(data) {
      const { channelData, errors } = decoder.decodeFrame(data);
      if (errors[0]) throw new Error(errors[0].message);
      return channelData;
    },
  };
}
