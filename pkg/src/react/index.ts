/** `sotto/react`: hooks that load models, and take dictation. */

export { type Dictation, type DictationOptions, useDictation } from "./use-dictation.js";
export {
  type HookOptions,
  type Loaded,
  type LoadState,
  useChat,
  useTranscriber,
  useVoice,
} from "./use-model.js";
