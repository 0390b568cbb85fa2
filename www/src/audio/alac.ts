// Apple Lossless in an M4A or MOV file, which only Safari plays.

import { BlobSource, EncodedPacketSink, Input, MP4, QTFF } from "mediabunny";
import { type AlacConfig, decodePacket } from "./alac-packet";
import { pcm, wavFile } from "./wav";

/** The start of the box that holds the decoder's settings: its size, its name and its version. */
const CONFIG_BOX = /\0\0\0[\x24\x3c]alac\0\0\0\0/;
const LONGEST_FRAME = 2 ** 16;

async function movieBox(file: File): Promise<ArrayBuffer | undefined> {
  for (let at = 0; at + 16 <= file.size; ) {
    const header = new DataView(await file.slice(at, at + 16).arrayBuffer());
    const size = header.getUint32(0) === 1 ? Number(header.getBigUint64(8)) : header.getUint32(0);
    const isMovie = (await file.slice(at + 4, at + 8).text()) === "moov";
    if (isMovie) return file.slice(at, at + size).arrayBuffer();
    if (size < 8) break;
    at += size;
  }
  return undefined;
}

async function configOf(file: File): Promise<(AlacConfig & { sampleRate: number }) | undefined> {
  const movie = await movieBox(file);
  const box = movie && CONFIG_BOX.exec(new TextDecoder("latin1").decode(movie));
  if (!movie || !box) return undefined;
  const view = new DataView(movie, box.index + box[0].length);
  return {
    frameLength: Math.min(view.getUint32(0), LONGEST_FRAME),
    bitDepth: view.getUint8(5),
    historyRate: view.getUint8(6),
    initialHistory: view.getUint8(7),
    riceLimit: view.getUint8(8),
    sampleRate: view.getUint32(20),
  };
}

/** Gives `undefined` for any other kind of file. */
export async function alacToWav(file: File): Promise<File | undefined> {
  const input = new Input({ source: new BlobSource(file), formats: [MP4, QTFF] });
  try {
    const [track, config] = [await input.getPrimaryAudioTrack(), await configOf(file)];
    if (!track || !config) return undefined;
    const parts: Blob[] = [];
    for await (const { data } of new EncodedPacketSink(track).packets()) {
      parts.push(pcm(decodePacket(data, config)));
    }
    return wavFile(parts, config.sampleRate);
  } finally {
    input.dispose();
  }
}
