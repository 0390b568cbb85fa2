/** The messages between the page and a model's worker. Each call has a port of its own. */

import type { ChatOptions, GenerateOptions, Message, Reply, ToolCall } from "./chat/types.js";
import type { ErrorCode } from "./errors.js";
import type { Identity } from "./loading/store/entry.js";
import type { Pcm, Span } from "./media/types.js";
import type { BatchingOptions, LoadOptions, LoadProgress, ModelInfo, Stats } from "./model.js";
import type { ListenOptions, Segment, TranscribeOptions } from "./speech/types.js";

/** A `SottoError`, whose class and code would not survive a message. */
export interface Failure {
  type: "failed";
  code: ErrorCode;
  message: string;
}

/** The model's `info` has changed, after its device or a thread failed. */
export interface Moved {
  type: "moved";
  info: ModelInfo;
}

/** A model's worker asks the page for another. */
export interface StartHelperWorker {
  type: "startHelperWorker";
  name: string;
  /** The page passes this on with `Join`. */
  requests: MessagePort;
  /** On this the page relays what the new worker posts, and takes `Dismiss`. */
  replies: MessagePort;
}

/** A helper worker takes its requests from this port. */
export interface Join {
  type: "join";
  port: MessagePort;
}

export interface Dismiss {
  type: "dismiss";
}

/** The modules that run models. */
export type DeviceModule = "cpu" | "cpu-relaxed" | "webgpu";
export type ModuleName = DeviceModule | "template" | "grammar" | "codecs";

/** The URLs of the package's files. Only the page's module knows where a bundler put them. */
export interface Assets {
  worker: string;
  /** The audio worklet, where there can be one. */
  capture?: string;
  media: string;
  opus: string;
  english: string;
  modules: Record<ModuleName, { js: string; wasm: string }>;
}

/**
 * Where a model's files are. A folder's URL ends in a slash, and an address that could be either has
 * both `folder` and `file`. `quantized` may hold the folder's model at 8 bits. Only a model with an `identity` is stored.
 */
export type Location = { label: string; identity?: Identity } & (
  | { folder?: string; file?: string; quantized?: string; headers: Record<string, string> }
  | { files: { name?: string; data: FileData }[] }
);

/** The bytes stand in for a Blob that the platform cannot post. */
export type FileData = Blob | ArrayBuffer;

/** What Rust reads of a load's options. With no `task`, any model is taken. */
export interface ModelOptions {
  task?: "speech" | "chat" | "embed" | "voice";
  dtype: NonNullable<LoadOptions["dtype"]>;
  cache: Pick<ChatOptions, "contextLength" | "cacheBytes">;
  maxBatch: number;
  speaker?: string;
}

export interface LoadRequest {
  assets: Assets;
  location: Location;
  device: "auto" | "webgpu" | "cpu";
  options: ModelOptions;
  threads?: number;
  batching: BatchingOptions;
  poolState?: Int32Array;
}

export type Loading = { type: "progress"; progress: LoadProgress };

/** A size is 0 unless the model's task has it. */
export interface Loaded {
  type: "done";
  info: ModelInfo;
  contextLength: number;
  dimensions: number;
  maxTokens: number;
  sampleRate: number;
}

/** The options of `generate` that Rust reads. */
export interface GenerateSettings {
  maxTokens?: number;
  sampling: Pick<GenerateOptions, "temperature" | "topK" | "topP" | "minP" | "repetitionPenalty">;
  seed: number;
  stop: string[];
  /** So many repetitions may have been asked for, and are no loop. */
  repeats: number;
}

export interface ToolDefinition {
  name: string;
  description: string;
  /** A JSON schema. */
  parameters: object;
}

export interface Prompt {
  input: string | Message[];
  tools: ToolDefinition[];
  thinking: boolean;
}

/** JSON Schema, and what errors call it. */
export interface SchemaText {
  text: string;
  label: string;
  /** What follows the value, which its last token may run on into. */
  trailer?: string;
}

/** How one turn of the model ended. */
export interface Answer {
  finishReason: Reply["finishReason"];
  looped?: true;
  call?: Omit<ToolCall, "id">;
  probabilities?: [choice: string, probability: number][];
}

/** Where a word ends in its sentence, and in the sentence's sound. */
export interface WordEnd {
  character: number;
  sample: number;
}

/** The options of a speech call that Rust reads. */
export type SpeechSettings = Pick<
  TranscribeOptions & ListenOptions,
  | "language"
  | "task"
  | "prompt"
  | "vocabulary"
  | "beamSize"
  | "wordTimestamps"
  | "vad"
  | "endSilenceMs"
>;

export type Recorded = { file: FileData } | { url: string } | { pcm: Pcm };

export type SpeechEvent =
  | { type: "speechStart" }
  | { type: "progress"; seconds: number }
  | { type: "gap"; gap: Span }
  | { type: "segment"; segment: Segment; language?: string }
  | {
      type: "update";
      id: number;
      segment: Segment;
      stable: string;
      isFinal: boolean;
      isPaused: boolean;
      language?: string;
    };

export type SpeechReply =
  | SpeechEvent
  /** The options are good. `language` is the one that they, or the model, fix. */
  | { type: "started"; language?: string }
  | { type: "done"; duration: number };

/** A stretch of a file that cannot be read. */
export type Lost = { type: "lost"; span: Span };

/** Decoded audio. Its receiver answers each with `Taken`, so that few are ever on their way. */
export type Piece = { type: "piece"; pcm: Pcm };
export type Taken = { type: "taken" };

export type LiveCommand =
  | { type: "samples"; pcm: Pcm }
  | { type: "flush" }
  /** The worklet sends the two above on this port, so that a busy page does not delay them. */
  | { type: "connect"; port: MessagePort }
  /** It takes effect once this many chunks have come, since it may overtake the worklet's. */
  | { type: "end"; chunks: number };

/** For each kind of call: what opens it, what the page may send next, and what it gets back. */
export interface Calls {
  load: {
    request: { type: "load" } & LoadRequest;
    command: never;
    reply: Loading | Loaded;
  };
  convert: {
    request: { type: "convert"; to: string } & LoadRequest;
    command: never;
    /** `inputs` are the URLs of the local files that were read. */
    reply: Loading | { type: "done"; dtype: string; inputs: string[] };
  };
  download: {
    request: { type: "download" } & LoadRequest;
    command: never;
    reply: Loading | { type: "done" };
  };
  generate: {
    request: {
      type: "generate";
      prompt: Prompt;
      settings: GenerateSettings;
      schema?: SchemaText;
      choices?: readonly string[];
      mustCall: boolean;
    };
    command: never;
    /** A part has the text and the reasoning that are new, which may be none, and the figures so far. */
    reply:
      | ({ type: "part" } & Pick<Reply, "text" | "reasoning" | "usage" | "timings">)
      | ({ type: "done" } & Answer);
  };
  countTokens: {
    request: { type: "countTokens"; prompt: Prompt };
    command: never;
    reply: { type: "done"; count: number };
  };
  endProbability: {
    request: { type: "endProbability"; prompt: Prompt };
    command: never;
    /** Of the last message ending with its last word. */
    reply: { type: "done"; probability: number };
  };
  countTextTokens: {
    request: { type: "countTextTokens"; text: string };
    command: never;
    reply: { type: "done"; count: number };
  };
  split: {
    request: { type: "split"; documents: string[] };
    command: never;
    /** The passages of each document. */
    reply: { type: "done"; passages: string[][] };
  };
  embed: {
    request: { type: "embed"; texts: string[] };
    command: never;
    /** A part has the vectors of the next texts, end to end. */
    reply: { type: "part"; values: Float32Array } | { type: "done" };
  };
  synthesize: {
    request: { type: "synthesize"; sentence: string; speed: number; sampleRate: number };
    command: never;
    /** A part `isAhead` if playback can reach it without having to wait within its clause. */
    reply:
      | { type: "timed"; words: WordEnd[] }
      | { type: "part"; samples: Float32Array<ArrayBuffer>; isAhead: boolean }
      | { type: "done" };
  };
  stats: { request: { type: "stats" }; command: never; reply: { type: "done"; stats: Stats } };
  transcribe: {
    request: {
      type: "transcribe";
      settings: SpeechSettings;
      audio: Recorded;
      startSeconds?: number;
      wantsPeaks: boolean;
      wantsAudio: boolean;
    };
    command: Taken;
    reply:
      | SpeechReply
      | { type: "opened"; duration?: number }
      | { type: "peaks"; peaks: number[] }
      | Piece
      | Lost;
  };
  /** The model's worker asks this of its reader. */
  read: {
    request: { type: "read"; file: Blob };
    command: Taken;
    reply: Piece | Lost | { type: "done" };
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
