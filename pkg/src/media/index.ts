/** Turns an audio or video file into a stream of samples. This module runs in a worker. */

import type { Assets } from "../protocol.js";
import { decode } from "./decoders/index.js";
import { coded, empty } from "./failures.js";
import { openContainer } from "./identify.js";
import { toPieces } from "./pieces.js";
import type { AudioFile, Damage, Decoded, Track } from "./types.js";

export { prefetchDecoders } from "./decoders/index.js";
export type { AudioFile, Pcm } from "./types.js";

/** A track that never passes this, which is -50 dBFS, is a muted or unplugged input. */
const SILENT_PEAK = 0.003;

/**
 * Opens a file by its content, whatever its name and type say. Every failure, here or from
 * `pieces`, is a `SottoError`.
 */
export async function openAudio(file: Blob, assets: Assets): Promise<AudioFile> {
  if (file.size === 0) throw empty("The file is empty (0 bytes)");
  const { tracks, duration, declaresLength } = await openContainer(file).catch((error: unknown) => {
    throw coded(error, "it cannot be read");
  });
  async function* sound(): AsyncGenerator<Decoded | Damage> {
    yield* decode(await chooseTrack(tracks, assets), assets);
  }
  return { duration, pieces: (onLoss) => toPieces(sound(), declaresLength, onLoss) };
}

/** The first track that has sound and can be decoded, or else the loudest. */
async function chooseTrack(tracks: Track[], assets: Assets): Promise<Track> {
  let [chosen, loudest] = [tracks[0] as Track, 0];
  if (tracks.length === 1) return chosen;
  let failure: unknown;
  for (const track of tracks) {
    try {
      for await (const decoded of decode(track, assets)) {
        if ("lost" in decoded) continue;
        for (const channel of decoded.channels) {
          const peak = channel.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
          if (peak > SILENT_PEAK) return track;
          if (peak > loudest) [chosen, loudest] = [track, peak];
        }
      }
    } catch (error) {
      failure ??= error;
    }
  }
  // The speech may be on the track that could not be decoded.
  if (failure) throw failure;
  return chosen;
}
