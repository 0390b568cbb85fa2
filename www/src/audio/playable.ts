// The browser plays fewer formats than Sotto reads, so the others are decoded to WAV.

import { type DecodedAudio, SottoError } from "sotto";
import { CATALOG } from "../models/catalog";
import { speech, withModels } from "../models/slots";
import { pcm, wavFile } from "./wav";

/** It rejects if none of the file can be read, or if no speech model can be loaded to read it. */
export async function playableCopy(file: File, signal: AbortSignal): Promise<File> {
  const parts: Blob[] = [];
  let [rate, seconds] = [0, 0];
  function onAudio({ channels, sampleRate }: DecodedAudio): void {
    // A WAV file has one rate, and a joined file may have several.
    rate ||= Math.round(sampleRate);
    const written = Math.round(seconds * rate);
    seconds += (channels[0]?.length ?? 0) / sampleRate;
    parts.push(pcm(toMono(channels, Math.round(seconds * rate) - written)));
  }
  await speech.restored;
  // Any model reads the file, so a large one is never downloaded for this.
  const choice = speech.isHere ? speech.choice.value : CATALOG.speech[0].id;
  try {
    await withModels([speech], () =>
      speech.use(choice, signal, (model) =>
        model.transcribe(file, { startSeconds: Infinity, onAudio, signal }),
      ),
    );
  } catch (error) {
    const isDamaged = error instanceof SottoError && error.code === "damaged-audio";
    if (!isDamaged || parts.length === 0) throw error;
  }
  return wavFile(parts, rate);
}

/** The mean of the channels, stretched to `length` by linear interpolation. */
function toMono(channels: Float32Array[], length: number): Float32Array {
  const mono = new Float32Array(length);
  for (const channel of channels) {
    const step = channel.length / length;
    for (let at = 0; at < length; at++) {
      const index = Math.floor(at * step);
      const before = channel[index] as number;
      const sample = before + ((channel[index + 1] ?? before) - before) * (at * step - index);
      mono[at] = (mono[at] as number) + sample / channels.length;
    }
  }
  return mono;
}
