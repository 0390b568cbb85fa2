/** One recognition, from `start()` to its `end` event. */

import { type ErrorCode, SottoError, type Transcriber, type Update } from "../index.js";
import { nextTask } from "../platform/browser/workers.js";
import { mayKnow } from "./availability.js";
import { type SpeechRecognitionErrorCode, SpeechRecognitionErrorEvent } from "./events.js";
import { sharedTranscriber, unload } from "./model.js";
import { Recording } from "./recording.js";
import { Results } from "./results.js";

/** How long a single recognition waits for speech. */
const NO_SPEECH_MS = 8000;
/** A single recognition ends at its first pause, so that must be more than a breath. */
const SINGLE_END_SILENCE_MS = 800;
/** A chunk this loud, -40 dBFS, is sound. */
const SOUND_RMS = 0.01;

/** Any other failure is `service-not-allowed`: the recognizer cannot run here. */
const ERRORS: Partial<Record<ErrorCode, SpeechRecognitionErrorCode>> = {
  "microphone-denied": "not-allowed",
  "microphone-unavailable": "audio-capture",
  "invalid-audio": "audio-capture",
  "unknown-language": "language-not-supported",
  network: "network",
  "model-not-found": "network",
  disposed: "aborted",
  "audio-too-large": "aborted",
};

/** Each has a start and an end event, and they nest in this order. */
const STAGES = ["audio", "sound", "speech"] as const;
type Stage = (typeof STAGES)[number];

/** The recognizer's attributes, as they were at `start()`. */
export interface Settings {
  language: string | undefined;
  continuous: boolean;
  interimResults: boolean;
  unspokenPunctuation: boolean;
  processLocally: boolean;
  vocabulary: string[] | undefined;
}

export class Session {
  /** Whether `error` or `end` has fired, after which the recognizer may start again. */
  isOver = false;
  readonly #target: EventTarget;
  readonly #settings: Settings;
  readonly #results: Results;
  readonly #over = new AbortController();
  readonly #recording: Recording;
  readonly #stages = new Map<Stage, "started" | "ended">();
  #fired: Promise<void> = Promise.resolve();
  #isAborted = false;
  #hasAnswered = false;
  #hasTimedOut = false;
  #noSpeechTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(target: EventTarget, settings: Settings, track: MediaStreamTrack | undefined) {
    this.#target = target;
    this.#settings = settings;
    this.#results = new Results(settings);
    this.#recording = new Recording(this.#over.signal, (rms) => {
      if (rms > SOUND_RMS && this.#stages.has("audio")) this.#begin("sound");
    });
    this.#recording.ended.addEventListener("abort", () => this.#endStages());
    this.#run(track).catch((error: unknown) => this.#fail(error));
  }

  stop(): void {
    this.#recording.stop();
  }

  abort(): void {
    if (this.isOver) return;
    this.#isAborted = true;
    this.#finish();
  }

  async #run(track: MediaStreamTrack | undefined): Promise<void> {
    const { language } = this.#settings;
    if (language && !mayKnow(language)) {
      throw new SottoError("unknown-language", `The model does not know "${language}".`);
    }
    if (!(await this.#recording.open(track))) return this.#finish();
    this.#fire(new Event("start"));
    this.#begin("audio");
    // Nothing is downloaded for a page that is refused the microphone.
    const [transcriber, sampleRate] = await Promise.all([
      sharedTranscriber(),
      this.#recording.sampleRate,
    ]);
    if (sampleRate) await this.#listen(transcriber, sampleRate);
    this.#conclude();
  }

  async #listen(transcriber: Transcriber, sampleRate: number): Promise<void> {
    const { language, vocabulary, continuous } = this.#settings;
    const options = {
      language,
      vocabulary,
      sampleRate,
      // A checkpoint's own task may be to translate.
      task: "transcribe" as const,
      wordTimestamps: true,
      endSilenceMs: continuous ? undefined : SINGLE_END_SILENCE_MS,
      signal: this.#over.signal,
      onSpeechStart: () => this.#hearSpeech(),
    };
    const listening = transcriber.listen(this.#recording.read(sampleRate), options);
    await listening.ready.catch((error: SottoError) => {
      if (error.code !== "invalid-option" || !error.message.includes("vocabulary")) throw error;
      this.#finish("phrases-not-supported", error.message);
    });
    this.#awaitSpeech();
    for await (const update of listening) this.#take(update);
  }

  #take(update: Update): void {
    const { continuous } = this.#settings;
    if (update.text) this.#hearSpeech();
    const before = this.#results.finalCount;
    const events = this.#results.take(update);
    const isMatch = this.#results.finalCount > before;
    const last = isMatch && !continuous ? events.pop() : undefined;
    for (const event of events) this.#fire(event);
    if (last) {
      this.#endStages();
      this.#fire(last);
      this.#finish();
    } else if (update.isFinal && continuous) {
      if (!isMatch) this.#fire(this.#results.noMatch());
      this.#hasAnswered = true;
    } else if (update.isFinal) this.#awaitSpeech();
  }

  /** Ends a session whose audio has all been transcribed. */
  #conclude(): void {
    const { endedBy } = this.#recording;
    const wasStopped = endedBy === "stop" && !this.#hasTimedOut;
    this.#endStages();
    if (endedBy === "interruption") {
      this.#finish("audio-capture", "The microphone was unplugged or taken away.");
    } else if (this.#hasAnswered) this.#finish();
    else if (wasStopped || this.#stages.has("speech")) {
      this.#fire(this.#results.noMatch());
      this.#finish();
    } else this.#finish("no-speech", "No speech was detected.");
  }

  #awaitSpeech(): void {
    if (this.#settings.continuous || this.#over.signal.aborted) return;
    clearTimeout(this.#noSpeechTimer);
    this.#noSpeechTimer = setTimeout(() => {
      this.#hasTimedOut = !this.#recording.endedBy;
      // Audio that the model has yet to reach can still give a result.
      this.#recording.stop();
    }, NO_SPEECH_MS);
  }

  #hearSpeech(): void {
    clearTimeout(this.#noSpeechTimer);
    this.#begin("sound");
    this.#begin("speech");
    if (this.#recording.ended.aborted) this.#endStages();
  }

  #begin(stage: Stage): void {
    if (this.#stages.has(stage) || this.#over.signal.aborted) return;
    this.#stages.set(stage, "started");
    this.#fire(new Event(`${stage}start`));
  }

  #endStages(): void {
    for (const stage of STAGES.toReversed()) {
      if (this.#stages.get(stage) !== "started") continue;
      this.#stages.set(stage, "ended");
      this.#fire(new Event(`${stage}end`));
    }
  }

  #fail(cause: unknown): void {
    if (this.#over.signal.aborted) return;
    const { code, message } = cause as SottoError;
    const isLocalLanguage = code === "unknown-language" && this.#settings.processLocally;
    this.#finish((!isLocalLanguage && ERRORS[code]) || "service-not-allowed", message);
    if (code === "internal") unload();
  }

  #finish(error?: SpeechRecognitionErrorCode, message?: string): void {
    if (this.#over.signal.aborted) return;
    clearTimeout(this.#noSpeechTimer);
    this.#endStages();
    if (error) this.#fire(new SpeechRecognitionErrorEvent("error", { error, message }));
    this.#fire(new Event("end"));
    this.#over.abort();
  }

  /** Each event gets a task of its own, as the browser's do, so code may await one after another. */
  #fire(event: Event): void {
    if (this.#over.signal.aborted) return;
    this.#fired = this.#fired.then(nextTask).then(() => {
      if (this.#isAborted && ["result", "nomatch", "error"].includes(event.type)) return;
      this.isOver ||= ["error", "end"].includes(event.type);
      this.#target.dispatchEvent(event);
    });
  }
}
