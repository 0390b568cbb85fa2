// Mono 16-bit WAV files, put together from Blobs so that the samples stay out of memory.

export const HEADER_BYTES = 44;
export const SAMPLE_BYTES = 2;

const SILENCE_BYTES = 2 ** 20;

export function wavFile(samples: Blob[], sampleRate: number): File {
  const bytes = samples.reduce((sum, { size }) => sum + size, 0);
  const [PCM, MONO, FORMAT_BYTES] = [1, 1, 16];
  const header = [
    "RIFF",
    Uint32Array.of(HEADER_BYTES - 8 + bytes),
    "WAVEfmt ",
    Uint32Array.of(FORMAT_BYTES),
    Uint16Array.of(PCM, MONO),
    Uint32Array.of(sampleRate, sampleRate * SAMPLE_BYTES),
    Uint16Array.of(SAMPLE_BYTES, 8 * SAMPLE_BYTES),
    "data",
    Uint32Array.of(bytes),
  ];
  return new File([...header, ...samples], "audio.wav", { type: "audio/wav" });
}

/** `samples` are from -1 to 1. */
export function pcm(samples: Float32Array): Blob {
  const integers = new Int16Array(samples.length);
  for (let at = 0; at < samples.length; at++) {
    integers[at] = Math.round(0x7fff * Math.max(-1, Math.min(1, samples[at] as number)));
  }
  return new Blob([integers]);
}

export function silence(bytes: number): Blob {
  const block = new Blob([new Uint8Array(Math.min(bytes, SILENCE_BYTES))]);
  return new Blob(Array(Math.ceil(bytes / block.size)).fill(block)).slice(0, bytes);
}
