import {
  type AvailabilityStatus,
  available,
  install,
  type SpeechRecognitionOptions,
} from "./availability.js";
import type { SpeechRecognitionErrorEvent, SpeechRecognitionEvent } from "./events.js";
import {
  phraseList,
  SpeechGrammarList,
  type SpeechRecognitionPhrase,
  vocabularyOf,
} from "./hints.js";
import { Session } from "./session.js";

export interface SpeechRecognitionEventMap {
  start: Event;
  audiostart: Event;
  soundstart: Event;
  speechstart: Event;
  speechend: Event;
  soundend: Event;
  audioend: Event;
  result: SpeechRecognitionEvent;
  nomatch: SpeechRecognitionEvent;
  error: SpeechRecognitionErrorEvent;
  end: Event;
}

type Type = keyof SpeechRecognitionEventMap;
/** With a `this`, a recognizer could not be assigned to the type of the browser's own. */
type Listener<T extends Type> = (event: SpeechRecognitionEventMap[T]) => unknown;
type Listens<Options> = {
  <T extends Type>(type: T, listener: Listener<T>, options?: boolean | Options): void;
  (
    type: string,
    listener: EventListenerOrEventListenerObject | null,
    options?: boolean | Options,
  ): void;
};

const TYPES: Type[] = [
  "start",
  "audiostart",
  "soundstart",
  "speechstart",
  "speechend",
  "soundend",
  "audioend",
  "result",
  "nomatch",
  "error",
  "end",
];

/** WebIDL's conversion of what is assigned to each attribute. */
const ATTRIBUTES: Record<string, (value: unknown) => unknown> = {
  lang: String,
  continuous: Boolean,
  interimResults: Boolean,
  unspokenPunctuation: Boolean,
  processLocally: Boolean,
  maxAlternatives: (value) => Number(value) >>> 0,
};

/** https://webaudio.github.io/web-speech-api/#speechreco-section */
export class SpeechRecognition extends EventTarget {
  /** A BCP 47 tag. Default: the document's language, or else the one that is detected. */
  declare lang: string;
  declare continuous: boolean;
  declare interimResults: boolean;
  /** Whether results keep the model's commas and full stops. Default: false. */
  declare unspokenPunctuation: boolean;
  /** Audio stays on the device either way. */
  declare processLocally: boolean;
  /** A result has one alternative. */
  declare maxAlternatives: number;
  grammars = new SpeechGrammarList();

  declare onstart: Listener<"start"> | null;
  declare onaudiostart: Listener<"audiostart"> | null;
  declare onsoundstart: Listener<"soundstart"> | null;
  declare onspeechstart: Listener<"speechstart"> | null;
  declare onspeechend: Listener<"speechend"> | null;
  declare onsoundend: Listener<"soundend"> | null;
  declare onaudioend: Listener<"audioend"> | null;
  declare onresult: Listener<"result"> | null;
  declare onnomatch: Listener<"nomatch"> | null;
  declare onerror: Listener<"error"> | null;
  declare onend: Listener<"end"> | null;
  declare addEventListener: Listens<AddEventListenerOptions>;
  declare removeEventListener: Listens<EventListenerOptions>;

  readonly #attributes: Record<string, unknown> = { lang: "", maxAlternatives: 1 };
  readonly #handlers = new Map<string, EventListener>();
  readonly #phrases = phraseList();
  #session: Session | undefined;

  static {
    const define = (
      name: string,
      accessors: PropertyDescriptor & ThisType<SpeechRecognition>,
    ): void => {
      const descriptor = { ...accessors, enumerable: true, configurable: true };
      Object.defineProperty(SpeechRecognition.prototype, name, descriptor);
    };
    for (const [name, convert] of Object.entries(ATTRIBUTES)) {
      define(name, {
        get() {
          return this.#attributes[name] ?? false;
        },
        set(value) {
          this.#attributes[name] = convert(value);
        },
      });
    }
    for (const type of TYPES) {
      define(`on${type}`, {
        get() {
          return this.#handlers.get(type) ?? null;
        },
        set(handler) {
          if (typeof handler === "function") {
            this.#handlers.set(type, handler);
            this.addEventListener(type, this.#callHandler);
          } else {
            this.#handlers.delete(type);
            this.removeEventListener(type, this.#callHandler);
          }
        },
      });
    }
  }

  static available(options: SpeechRecognitionOptions): Promise<AvailabilityStatus> {
    return available(options);
  }

  /** Downloads and loads the model. `configure` takes an `onProgress` for it. */
  static install(options: SpeechRecognitionOptions): Promise<boolean> {
    return install(options);
  }

  /** Words and names to favour. They are read at `start()`. */
  get phrases(): SpeechRecognitionPhrase[] {
    return this.#phrases;
  }

  set phrases(phrases: Iterable<SpeechRecognitionPhrase>) {
    const checked = phraseList();
    for (const phrase of phrases) checked.push(phrase);
    Object.assign(this.#phrases, checked, { length: checked.length });
  }

  /** Listens to `track`, which it leaves running, or else to the microphone. */
  start(track?: MediaStreamTrack): void {
    if (track !== undefined && typeof track?.kind !== "string") {
      throw new TypeError(
        "`start` takes a MediaStreamTrack, such as `stream.getAudioTracks()[0]`.",
      );
    }
    if (track && (track.kind !== "audio" || track.readyState !== "live")) {
      throw new DOMException("The track must be a live audio track.", "InvalidStateError");
    }
    if (this.#session && !this.#session.isOver) {
      throw new DOMException("Recognition has already started.", "InvalidStateError");
    }
    const { continuous, interimResults, unspokenPunctuation, processLocally } = this;
    const settings = {
      language: this.lang || globalThis.document?.documentElement.lang || undefined,
      vocabulary: vocabularyOf(this.#phrases),
      continuous,
      interimResults,
      unspokenPunctuation,
      processLocally,
    };
    this.#session = new Session(this, settings, track);
  }

  /** Stops listening, and gives a result for what was heard. */
  stop(): void {
    this.#session?.stop();
  }

  /** Stops listening, and gives no further result. */
  abort(): void {
    this.#session?.abort();
  }

  #callHandler(event: Event): void {
    this.#handlers.get(event.type)?.call(this, event);
  }
}
