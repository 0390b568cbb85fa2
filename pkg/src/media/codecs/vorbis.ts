/** Vorbis I. */

import { bitReader, bytesOf, concat, viewOf } from "../bytes.js";
import { openSymphonia } from "../decoders/wasm.js";
import { damaged } from "../failures.js";
import type { Codec } from "../types.js";

/** Decoders want a comment header, and the file's own may hold megabytes of cover art. */
const NO_COMMENTS = bytesOf("\x03vorbis\0\0\0\0\0\0\0\0\x01");
const MAX_MODES = 64;

export function vorbis(identification: Uint8Array, setup: Uint8Array): Codec {
  const view = viewOf(identification);
  const [channels, sampleRate] = [view.getUint8(11), view.getUint32(12, true)];
  const [short, long] = [1 << (view.getUint8(28) & 15), 1 << (view.getUint8(28) >> 4)];
  const blockSizes = modesOf(setup).map((isLong) => (isLong ? long : short));
  const modeMask = 2 ** Math.ceil(Math.log2(blockSizes.length)) - 1;
  const lacing = [2, identification.length, NO_COMMENTS.length];
  let previous = 0;
  return {
    name: "Vorbis",
    sampleRate,
    channels,
    durationOf(data) {
      if (data.length === 0) return 0;
      // A packet gives the samples from the middle of the last block to the middle of its own.
      const size = blockSizes[((data[0] as number) >> 1) & modeMask] ?? long;
      const frames = previous && (previous + size) / 4;
      previous = size;
      return frames / sampleRate;
    },
    webCodecs: {
      codec: "vorbis",
      description: concat([lacing, identification, NO_COMMENTS, setup]),
    },
    async openDecoder(assets) {
      const headers = concat([identification, setup]);
      const decoder = await openSymphonia(assets, "vorbis", sampleRate, channels, headers);
      let hasBegun = false;
      return {
        decode(data) {
          // symphonia gives the first packet's half of an overlap too.
          const channels = decoder
            .decode(data)
            .map((samples) => samples.subarray(0, hasBegun ? undefined : 0));
          hasBegun = true;
          return channels;
        },
        reset() {
          decoder.reset?.();
          hasBegun = false;
        },
      };
    },
  };
}

/**
 * Whether each mode has long blocks. The modes end the setup header, so reading it backwards
 * avoids its codebooks. Each is a flag, 32 zeros and a mapping, and their count comes before them.
 */
function modesOf(setup: Uint8Array): boolean[] {
  // Vorbis packs the least significant bit first, so this is its bits in reverse.
  const backwards = setup.slice(-6 * MAX_MODES).reverse();
  const framing = Math.clz32(backwards[0] ?? 0) - 23;
  const read = bitReader(backwards);
  read(framing);
  const flags: boolean[] = [];
  let count = 0;
  for (let field = read(6); flags.length < MAX_MODES; ) {
    const mapping = field * 4 + read(2);
    if (mapping >= MAX_MODES || read(32) !== 0) break;
    flags.push(read(1) === 1);
    // These six bits are either the count, or the start of one more mode.
    field = read(6);
    if (field + 1 === flags.length) count = flags.length;
  }
  if (count === 0) throw damaged("its Vorbis header cannot be read");
  return flags.slice(0, count).reverse();
}
