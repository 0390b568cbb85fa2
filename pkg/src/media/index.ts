/** Turns an audio or video file into a stream of samples. This module runs in a worker. */

import { coded, empty } from "./failures.js";
import { openTrack } from "./identify.js";
import { toPieces } from "./pieces.js";
import type { AudioFile, DecodeWhole } from "./types.js";
import { decodeAtOnce } from "./whole.js";

export type { AudioFile, DecodeWhole, Pcm } from "./types.js";

/**
 * Opens a file by its content, whatever its name and type say. Every failure, here or from
 * `pieces`, is a `SottoError`.
 */
export async function openAudio(file: Blob, decodeWhole: DecodeWhole): Promise<AudioFile> {
  if (file.size === 0) throw empty("The file is empty (0 bytes)");
  try {
    const track = await openTrack(file);
    if (track.decode) return { duration: track.duration, pieces: toPieces(track.decode()) };
    const pcm = await decodeAtOnce(file, track, decodeWhole);
    return { duration: (pcm.channels[0]?.length ?? 0) / pcm.sampleRate, pieces: toPieces([pcm]) };
  } catch (error) {
    throw coded(error, "it cannot be read");
  }
}
