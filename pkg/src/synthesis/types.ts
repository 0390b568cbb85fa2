import type { LoadOptions, Model } from "../model.js";
import type { Run } from "../run.js";

export interface VoiceOptions extends LoadOptions {
  /** A name or a number, for a voice of several speakers. Default: the first. */
  speaker?: string | number;
}

export interface SpeakOptions {
  /** From 0.25 to 4. Default: 1. */
  speed?: number;
  signal?: AbortSignal;
}

export interface SynthesizeOptions extends SpeakOptions {
  /** From 8,000 to 48,000. Default: the voice's `sampleRate`. */
  outputSampleRate?: number;
}

/** Mono, from -1 to 1. */
export interface Sound {
  samples: Float32Array;
  sampleRate: number;
}

export interface Voice extends Model {
  /** Of what `synthesize` gives. */
  readonly sampleRate: number;
  /** What is being played: for an avatar, a meter or a call. */
  readonly stream: MediaStream;
  /** Yields samples as they are made. */
  synthesize(text: string, options?: SynthesizeOptions): Run<Float32Array, Sound>;
  /** Plays the text after any that was given before, and resolves when it has been heard. */
  speak(text: string, options?: SpeakOptions): Promise<void>;
}
