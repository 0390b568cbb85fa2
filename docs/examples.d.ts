// What the docs' examples take for granted. scripts/check-docs.mjs checks them against the package.

type Same<A, B> = [Required<A>, Required<B>, A, B] extends [Required<B>, Required<A>, B, A]
  ? true
  : false;

// From an earlier example.
type Message = import("sotto").Message;
type Segment = import("sotto").Segment;
declare const loadTranscriber: typeof import("sotto").loadTranscriber;
declare const SottoError: typeof import("sotto").SottoError;
declare const transcriber: import("sotto").Transcriber;
declare const chat: import("sotto").Chat;

// From the reader's own app.
declare const button: HTMLButtonElement;
declare const file: File;
declare const questions: string[];
declare const signal: AbortSignal;
declare const startButton: HTMLButtonElement;
declare const stopButton: HTMLButtonElement;
declare const video: HTMLVideoElement;
declare function append(text: string): void;
declare function askForAnotherFile(): void;
declare function forecast(city: string, signal: AbortSignal): Promise<string>;
declare function onProgress(progress: import("sotto").LoadProgress): void;
declare function show(...values: (string | number | boolean)[]): void;
