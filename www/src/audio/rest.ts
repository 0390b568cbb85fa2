// The rest of a recording as a file of its own. Its packets are copied, and not decoded.

import {
  ADTS,
  AppendOnlyStreamTarget,
  BlobSource,
  EncodedAudioPacketSource,
  EncodedPacketSink,
  FLAC,
  Input,
  MATROSKA,
  MkvOutputFormat,
  MP3,
  MP4,
  OGG,
  Output,
  QTFF,
  WAVE,
  WEBM,
} from "mediabunny";

/** Two readers of a sound file agree on its times to within this, which allows for a codec's delay. */
const SLACK_SECONDS = 0.25;
const FORMATS = [MP4, QTFF, MATROSKA, WEBM, WAVE, OGG, FLAC, MP3, ADTS];

export interface Rest {
  audio: Blob;
  /** The second of the whole recording at which it starts. */
  offset: number;
}

/**
 * It starts at `seconds`, or just before. Sotto reads damaged, joined and multi-track files in ways
 * that this copy would not, so it gives `undefined` unless one unbroken track ends at `totalSeconds`.
 */
export async function restOf(
  file: File,
  seconds: number,
  totalSeconds: number,
): Promise<Rest | undefined> {
  const input = new Input({ source: new BlobSource(file), formats: FORMATS });
  try {
    const [track, ...others] = await input.getAudioTracks();
    const [codec, decoderConfig] = [await track?.getCodec(), await track?.getDecoderConfig()];
    if (!track || others.length > 0 || !codec || !decoderConfig) return undefined;
    const sink = new EncodedPacketSink(track);
    const first = await sink.getPacket(seconds);
    if (!first) return undefined;

    const parts: Blob[] = [];
    const write = (bytes: Uint8Array): void => void parts.push(new Blob([bytes.slice()]));
    const output = new Output({
      format: new MkvOutputFormat({ appendOnly: true, minimumClusterDuration: 20 }),
      target: new AppendOnlyStreamTarget(new WritableStream({ write })),
    });
    const source = new EncodedAudioPacketSource(codec);
    output.addAudioTrack(source);
    await output.start();
    const offset = first.timestamp;
    let end = offset;
    for await (const packet of sink.packets(first)) {
      if (Math.abs(packet.timestamp - end) > SLACK_SECONDS) return undefined;
      end = packet.timestamp + packet.duration;
      await source.add(packet.clone({ timestamp: packet.timestamp - offset }), { decoderConfig });
    }
    await output.finalize();
    const isWhole = Math.abs(end - totalSeconds) <= SLACK_SECONDS;
    return isWhole ? { audio: new Blob(parts), offset } : undefined;
  } finally {
    input.dispose();
  }
}
