/** The messages between the page and a model's worker. Each call has a port of its own. */

import type { ErrorCode } from "./errors.js";
import type { Pcm } from "./media/types.js";
import type { LoadProgress, ModelInfo, Stats } from "./model.js";
import type { Segment } from "./speech/types.js";

/** A `SottoError`, whose class and code would not survive a message. */
export interface Failure {
  type: "failed";
  code: ErrorCode;
  message: string;
}

export type ModuleName = "cpu" | "cpu-relaxed" | "webgpu";

/** The URLs of the package's files. Only the page's module knows where a bundler put them. */
export interface Assets {
  media: string;
  modules: Record<ModuleName, { js: string; wasm: string }>;
}

/** Where a model's files are. A folder's URL ends in a slash. */
export type Location = { label: string } & (
  | { folder: string; headers: Record<string, string> }
  | { files: File[] }
);

export interface LoadRequest {
  type: "load";
  assets: Assets;
  location: Location;
  device: "auto" | "webgpu" | "cpu";
  dtype: "f32" | "q8";
  threads: number;
}

/** The options that Rust reads. */
export interface SpeechSettings {
  language?: string;
  task?: "transcribe" | "translate";
  prompt?: string;
  beamSize?: number;
  wordTimestamps?: boolean;
  vad?: boolean;
  endSilenceMs?: number;
}

export type Recorded = { file: Blob } | { url: string } | { pcm: Pcm };

export type SpeechEvent =
  | { type: "speechStart" }
  | { type: "progress"; seconds: number }
  | { type: "segment"; segment: Segment; language?: string }
  | {
      type: "update";
      id: number;
      segment: Segment;
      stable: string;
      isFinal: boolean;
      language?: string;
    };

export type SpeechReply =
  | SpeechEvent
  /** The options are good. `language` is the one that they, or the model, fix. */
  | { type: "started"; language?: string }
  | { type: "done"; duration: number };

export type LiveCommand = { type: "samples"; pcm: Pcm } | { type: "flush" } | { type: "end" };

/** For each kind of call: what opens it, what the page may send next, and what it gets back. */
export interface Calls {
  load: {
    request: LoadRequest;
    command: never;
    reply: { type: "progress"; progress: LoadProgress } | { type: "done"; info: ModelInfo };
  };
  stats: { request: { type: "stats" }; command: never; reply: { type: "done"; stats: Stats } };
  transcribe: {
    request: { type: "transcribe"; settings: SpeechSettings; audio: Recorded };
    /** The answer to `decode`, with no samples if the browser could not. */
    command: { type: "decoded"; pcm?: Pcm };
    reply:
      | SpeechReply
      | { type: "opened"; duration?: number }
      | { type: "decode"; bytes: ArrayBuffer };
  };
  listen: {
    request: { type: "listen"; settings: SpeechSettings };
    command: LiveCommand;
    /** `taken` says how much of the audio no longer waits. */
    reply: SpeechReply | { type: "taken"; seconds: number };
  };
}

export type Kind = keyof Calls;

export interface Cancel {
  type: "cancel";
}
