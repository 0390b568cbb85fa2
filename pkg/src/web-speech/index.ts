/** `sotto/web-speech`: the Web Speech API's recognizer, on a model in this page. */

export type { AvailabilityStatus, SpeechRecognitionOptions } from "./availability.js";
export {
  type SpeechRecognitionErrorCode,
  SpeechRecognitionErrorEvent,
  SpeechRecognitionEvent,
} from "./events.js";
export { SpeechGrammarList, SpeechRecognitionPhrase } from "./hints.js";
export { type Configuration, configure, preload, unload } from "./model.js";
export { SpeechRecognition, type SpeechRecognitionEventMap } from "./recognition.js";
export {
  SpeechRecognitionAlternative,
  SpeechRecognitionResult,
  SpeechRecognitionResultList,
} from "./results.js";
