export { loadChat } from "./chat/chat.js";
export type {
  Chat,
  ChatOptions,
  GenerateOptions,
  Message,
  PromptOptions,
  Reply,
  StandardSchema,
  Tool,
  ToolCall,
  ToolContext,
  Tools,
} from "./chat/types.js";
export { loadEmbedder } from "./embed/embedder.js";
export type { Embedder, EmbedOptions, Match, PassageIndex } from "./embed/types.js";
export { type ErrorCode, SottoError } from "./errors.js";
export {
  type DeleteOptions,
  type Models,
  models,
  type StoredModel,
} from "./loading/store/models.js";
export type {
  BatchingOptions,
  LoadOptions,
  LoadProgress,
  Model,
  ModelInfo,
  ModelSource,
  Stats,
} from "./model.js";
export type { Run } from "./run.js";
export { toSrt, toVtt } from "./speech/subtitles.js";
export { loadTranscriber } from "./speech/transcriber.js";
export type {
  AudioInput,
  DecodedAudio,
  Gap,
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
export type {
  Sound,
  SpeakOptions,
  SynthesizeOptions,
  Voice,
  VoiceOptions,
} from "./synthesis/types.js";
export { loadVoice } from "./synthesis/voice.js";
export { converse } from "./voice/converse.js";
export type {
  Conversation,
  ConverseOptions,
  Truncation,
  TurnTimings,
  VoiceEvent,
} from "./voice/types.js";
