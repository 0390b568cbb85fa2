export { type ErrorCode, SottoError } from "./errors.js";
export type { LoadOptions, LoadProgress, Model, ModelInfo, ModelSource, Stats } from "./model.js";
export type { Run } from "./run.js";
export { toSrt, toVtt } from "./speech/subtitles.js";
export { loadTranscriber } from "./speech/transcriber.js";
export type {
  AudioInput,
  Listening,
  ListenOptions,
  LiveSource,
  Segment,
  SpeechOptions,
  TranscribeOptions,
  Transcriber,
  Transcript,
  Update,
  Word,
} from "./speech/types.js";
