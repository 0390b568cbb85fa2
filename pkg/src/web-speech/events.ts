import type { SpeechRecognitionResultList } from "./results.js";

export type SpeechRecognitionErrorCode =
  | "no-speech"
  | "aborted"
  | "audio-capture"
  | "network"
  | "not-allowed"
  | "service-not-allowed"
  | "language-not-supported"
  | "phrases-not-supported";

export class SpeechRecognitionEvent extends Event {
  /** The lowest index of `results` that has changed. */
  readonly resultIndex: number;
  /** All of the session's final results, then any interim one. */
  readonly results: SpeechRecognitionResultList;

  constructor(
    type: string,
    init: EventInit & { resultIndex?: number; results: SpeechRecognitionResultList },
  ) {
    super(type, init);
    this.resultIndex = init.resultIndex ?? 0;
    this.results = init.results;
  }
}

export class SpeechRecognitionErrorEvent extends Event {
  readonly error: SpeechRecognitionErrorCode;
  readonly message: string;

  constructor(
    type: string,
    init: EventInit & { error: SpeechRecognitionErrorCode; message?: string },
  ) {
    super(type, init);
    this.error = init.error;
    this.message = init.message ?? "";
  }
}
