import type { Model } from "../model.js";
import type { Run } from "../run.js";

/** An audio or video file, its URL or its bytes, or decoded samples. */
export type AudioInput =
  | Blob
  | URL
  | string
  | ArrayBuffer
  | Uint8Array
  | AudioBuffer
  | Float32Array;

/** A stream's sound, or chunks of mono samples. */
export type LiveSource = MediaStream | AsyncIterable<Float32Array>;

export interface Transcriber extends Model {
  transcribe(audio: AudioInput, options?: TranscribeOptions): Run<Segment, Transcript>;
  /** Opens the microphone, and closes it afterwards. */
  listen(options?: ListenOptions): Listening;
  listen(source: LiveSource, options?: ListenOptions): Listening;
}

export interface Listening extends Run<Update, Transcript> {
  /** Capture has begun. */
  readonly ready: Promise<void>;
  /** Makes what was said so far final, and keeps listening: push-to-talk. */
  flush(): void;
  /** Flushes, then takes the source for silence until `resume`. */
  pause(): void;
  resume(): void;
  /** Ends with the last words flushed, as the source's end does. */
  stop(): void;
}

export interface SpeechOptions {
  /** "de", "de-DE", "DE" or "German". Default: the checkpoint's own, or else `"auto"`, which detects it. */
  language?: string;
  /** `"translate"` gives English. Default: the checkpoint's own, or else `"transcribe"`. */
  task?: "transcribe" | "translate";
  /** Text for Whisper to go on from, which sets its style. Parakeet takes none. */
  prompt?: string;
  /** Names, jargon and phrases to favour: up to 1,000, of up to 100 characters each. */
  vocabulary?: readonly string[];
  /** Of raw samples. Default: 16000. */
  sampleRate?: number;
  wordTimestamps?: boolean;
  /** Whether to skip what does not sound like a voice. Default: true. */
  vad?: boolean;
  signal?: AbortSignal;
}

export interface TranscribeOptions extends SpeechOptions {
  /** Default: 1, which is greedy decoding. */
  beamSize?: number;
  /** Earlier audio is read, but not transcribed. Times stay those of the whole. Default: 0. */
  startSeconds?: number;
  onProgress?: (progress: { seconds: number; totalSeconds?: number }) => void;
  /** Gets the next peaks as the audio is read: the largest magnitude in each tenth of a second. */
  onWaveform?: (peaks: number[]) => void;
  /** Gets the next samples as the audio is read, at its own rate. Damaged audio is silence. */
  onAudio?: (audio: DecodedAudio) => void;
}

export interface DecodedAudio {
  /** One array a channel, all of one length. */
  channels: Float32Array[];
  sampleRate: number;
}

export interface ListenOptions extends SpeechOptions {
  /** The pause that ends an utterance. Default: 400. */
  endSilenceMs?: number;
  microphone?: MediaTrackConstraints;
  /** Gets each chunk's loudness, and the second of the source at which it ends. */
  onLevel?: (rms: number, seconds: number) => void;
  onSpeechStart?: () => void;
  /** Gets a partial whose text will be final unless the speech goes on. */
  onSpeechPause?: (update: Update) => void;
}

/** Times are seconds into the source. */
export interface Word {
  text: string;
  start: number;
  end: number;
  probability: number;
}

export interface Segment {
  text: string;
  start: number;
  end: number;
  words?: Word[];
}

/** A stretch of the source that has no text. */
export interface Gap {
  start: number;
  end: number;
  /** `"unintelligible"` is speech that gave no words. `"damaged"` is audio that cannot be read. */
  reason: "damaged" | "unintelligible";
}

export interface Transcript {
  text: string;
  /** The code of the language that was spoken most, or "und" if none was given or detected. */
  language: string;
  duration: number;
  segments: Segment[];
  gaps: Gap[];
  /** Of `listen`. An `"interruption"` is such as a phone call, or a microphone that is unplugged. */
  endedBy?: "stop" | "source" | "interruption";
}

export interface Update extends Segment {
  /** An update replaces earlier ones with the same id. */
  id: number;
  /** The prefix of `text` that later updates keep. */
  stable: string;
  /** Every id gets a final. It is empty if the sound was not speech. */
  isFinal: boolean;
}
