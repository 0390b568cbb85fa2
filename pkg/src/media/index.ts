/** Turns an audio or video file into a stream of samples. This module runs in a worker. */

import type { Assets } from "../protocol.js";
import { decode } from "./decoders/index.js";
import { coded, empty } from "./failures.js";
import { openContainer } from "./identify.js";
import { toPieces } from "./pieces.js";
import type { AudioFile, Damage, Decoded, FileSlice, Track } from "./types.js";

export { prefetchDecoders } from "./decoders/index.js";
export type { AudioFile, Pcm } from "./types.js";

/** A muted or unplugged input passes this, which is -50 dBFS, only with a click. */
const SILENT_PEAK = 0.003;
/** A track has sound once its samples have been louder for this long. */
const SOUND_SECONDS = 0.25;

/**
 * Opens a file by its content, whatever its name and type say. Every failure, here or from
 * `pieces`, is a `SottoError`.
 */
export async function openAudio(file: FileSlice, assets: Assets): Promise<AudioFile> {
  if (file.size === 0) throw empty("The file is empty (0 bytes)");
  const { tracks, duration, declaresLength } = await openContainer(file).catch((error: unknown) => {
    throw coded(error, "it cannot be read");
  });
  async function* sound(): AsyncGenerator<Decoded | Damage> {
    yield* decode(await chooseTrack(tracks, assets), assets);
  }
  return { duration, pieces: (onLoss) => toPieces(sound(), declaresLength, onLoss) };
}

/** The first track that has sound and can be decoded, or else the one that is nearest to it. */
async function chooseTrack(tracks: Track[], assets: Assets): Promise<Track> {
  let [chosen, best] = [tracks[0] as Track, 0];
  if (tracks.length === 1) return chosen;
  let failure: unknown;
  for (const track of tracks) {
    try {
      const seconds = await soundIn(decode(track, assets));
      if (seconds >= SOUND_SECONDS) return track;
      if (seconds > best) [chosen, best] = [track, seconds];
    } catch (error) {
      failure ??= error;
    }
  }
  // The speech may be on the track that could not be decoded.
  if (failure) throw failure;
  return chosen;
}

/** The seconds of sound, until there are enough. Fainter samples count for a little, by their power. */
async function soundIn(items: AsyncIterable<Decoded | Damage>): Promise<number> {
  let [loud, faint, seconds] = [0, 0, 0];
  for await (const item of items) {
    if ("lost" in item) continue;
    const { channels, sampleRate } = item;
    const step = 1 / sampleRate / channels.length;
    for (const channel of channels) {
      for (const sample of channel) {
        if (Math.abs(sample) > SILENT_PEAK) loud += step;
        else faint += (sample / SILENT_PEAK) ** 2 * step;
      }
      seconds += channel.length * step;
    }
    if (loud >= SOUND_SECONDS) break;
  }
  return loud + (seconds && (faint / seconds) * SOUND_SECONDS);
}
