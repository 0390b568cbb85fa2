/** Planar samples: one array a channel, all of one length. */
export interface Pcm {
  channels: Float32Array[];
  sampleRate: number;
}

export interface AudioFile {
  /** Seconds, where the file makes that cheap to know. For progress: the pieces may differ. */
  duration: number | undefined;
  /**
   * A second each, or less. The rate and the channel count may change from one to the next.
   * Leaving the loop frees the decoder.
   */
  pieces: AsyncIterable<Pcm>;
}

/** The page's `decodeAudioData`. It rejects when the browser cannot decode the bytes. */
export type DecodeWhole = (bytes: ArrayBuffer) => Promise<Pcm>;

export interface Decoded extends Pcm {
  /** Seconds into the file; what lies before zero is dropped. Absent: right after the last. */
  time?: number;
}

/** A file's sound. */
export interface Track {
  /** What a message calls it: "AAC audio". */
  name: string;
  duration?: number;
  /** Decodes as it is pulled. Absent if this browser cannot stream the track. */
  decode?: () => AsyncIterable<Decoded>;
  /** `decodeAudioData` is likely to take it, so its size is all that can stand in the way. */
  decodesWhole?: boolean;
}
