import type { Assets } from "../protocol.js";

/** Planar samples: one array a channel, all of one length. */
export interface Pcm {
  channels: Float32Array[];
  sampleRate: number;
}

/** Seconds into a file. */
export interface Span {
  start: number;
  end: number;
}

export interface AudioFile {
  /** Seconds, where the file makes that cheap to know. For progress: the pieces may differ. */
  duration: number | undefined;
  /**
   * A second each, or less. The rate and the channel count may change from one to the next. Audio
   * that is lost is silence here, and is reported to `onLoss`. If the file has lost too much of the
   * length that it declares, `damaged-audio` follows the last piece.
   */
  pieces(onLoss: (span: Span) => void): AsyncIterable<Pcm>;
}

/** What a demuxer finds in a file. */
export interface Container {
  /** The audio tracks, with the default one first. */
  tracks: Track[];
  duration: number | undefined;
  /** The file says how long it is, so a large loss is an error. */
  declaresLength: boolean;
}

/** Reads a track from its start, as it is pulled. */
export type Track = () => AsyncIterable<Packet | Damage>;

export interface Packet {
  /** One object for as long as one decoder can go on. */
  codec: Codec;
  data: Uint8Array;
  /** Seconds into the file. What lies before zero is an encoder's priming. */
  time: number;
  duration: number;
}

/** Audio is missing here: all that lies before the next packet's time, and `lost` seconds at least. */
export interface Damage {
  lost: number;
}

export interface Decoded extends Pcm {
  time: number;
}

export interface Codec {
  /** What a message calls it: "AAC". */
  name: string;
  sampleRate: number;
  channels: number;
  /** Its samples may have any scale. Those of a lossy codec stay near full scale. */
  isUncompressed?: boolean;
  /**
   * The seconds that a packet decodes to. It is called once for each packet, in order. Without it,
   * only the container knows.
   */
  durationOf?(data: Uint8Array): number;
  /** A decoder must see the first packet before any other. */
  needsFirstPacket?: boolean;
  /** How WebCodecs is asked for it. */
  webCodecs?: Pick<AudioDecoderConfig, "codec" | "description">;
  /** The package's own decoder, which may have to be fetched. */
  openDecoder?(assets: Assets): Promise<PacketDecoder>;
}

export interface PacketDecoder {
  /** Gives the packet's channels, at the codec's rate. It throws if the packet is bad. */
  decode(data: Uint8Array): Float32Array[];
  /** Readies it for a packet that does not follow the last, or for any after a bad one. */
  reset?(): void;
}

/** What is read of a Blob, which a file on disk can give too. */
export interface FileSlice {
  readonly size: number;
  slice(start?: number, end?: number): FileSlice;
  arrayBuffer(): Promise<ArrayBuffer>;
}
