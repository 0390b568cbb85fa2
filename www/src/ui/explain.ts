// Failures in the user's words. A developer's message is only ever a detail, shown on request.

import { type ErrorCode, SottoError } from "sotto";

export interface Explained {
  title: string;
  /** Why it may have happened, and what to do. */
  advice: string;
  details?: string;
}

/** A failure that the app has already put into the user's words. Its `cause` gives the details. */
export class Trouble extends Error {
  readonly title: string;

  constructor(title: string, advice: string, cause?: unknown) {
    super(advice, { cause });
    this.title = title;
  }
}

type Wording = [title: string, advice: string];

const UNEXPECTED: Wording = ["That did not work", "Try again. If it fails again, reload the page."];
const SMALLER_MODEL = "Close other tabs, or choose a smaller model under Models.";
const USE_PROCESSOR = "Under Models, set “Run on” to “Processor”.";

const WORDINGS: Record<ErrorCode, Wording> = {
  "unknown-language": [
    "The speech model does not know that language",
    "Set the language to “Detect”, or choose another model under Models.",
  ],
  "empty-audio": ["This file is empty", "Check that the recording or the download worked."],
  "unsupported-audio": [
    "No sound can be read from this file",
    "It may be damaged, have no sound, or be in a rare format. Try another copy of it.",
  ],
  "damaged-audio": [
    "This file cannot be read to its end",
    "It is damaged, or has been changed or moved. Try another copy of it.",
  ],
  "audio-too-large": [
    "The speech model cannot keep up",
    "The text so far is kept. Choose a faster model under Models.",
  ],
  "microphone-denied": [
    "Sotto may not use the microphone",
    "Allow it in the browser's settings for this site, and in the system's privacy settings.",
  ],
  "microphone-unavailable": [
    "The microphone did not start",
    "Check that one is plugged in and that no other program is using it, then try again.",
  ],
  "playback-blocked": ["The browser did not let Sotto speak", "Press the button again."],
  network: [
    "The download failed",
    "It needs the network once. Check the connection, and try again.",
  ],
  "model-not-found": [
    "The model was not found",
    "It is not where Sotto looked, or one of its files is missing. Choose another under Models.",
  ],
  "invalid-model": [
    "That model cannot be used",
    "Its file is damaged, or is not a model of this kind. Choose another under Models.",
  ],
  "model-too-large": [
    "That model is too large for a browser",
    "Choose a smaller one under Models.",
  ],
  "context-overflow": [
    "The chat model cannot read that much at once",
    "Start a new chat, or choose another model under Models.",
  ],
  "storage-unavailable": [
    "The browser's storage cannot be used",
    "It may be full. Free some room on this device, and try again.",
  ],
  "out-of-memory": ["This device ran out of memory", SMALLER_MODEL],
  "webgpu-unavailable": ["The graphics card cannot be used", USE_PROCESSOR],
  "device-failed": ["The model stopped working", `Try again. If that fails: ${USE_PROCESSOR}`],
  "unsupported-browser": ["This browser cannot run Sotto", "Update it, or use another."],
  "invalid-option": UNEXPECTED,
  "invalid-audio": UNEXPECTED,
  "invalid-schema": UNEXPECTED,
  "invalid-reply": UNEXPECTED,
  "queue-full": UNEXPECTED,
  "already-iterated": UNEXPECTED,
  disposed: UNEXPECTED,
  internal: UNEXPECTED,
};

function detailsOf(error: unknown): string | undefined {
  if (error instanceof Trouble) return detailsOf(error.cause);
  if (error instanceof SottoError) return `${error.code}: ${error.message}`;
  return error === undefined ? undefined : String(error);
}

export function explain(error: unknown): Explained {
  const details = detailsOf(error);
  if (error instanceof Trouble) return { title: error.title, advice: error.message, details };
  const [title, advice] = error instanceof SottoError ? WORDINGS[error.code] : UNEXPECTED;
  return { title, advice, details };
}

/** Says what `error` has cost the user, with its own explanation as the reason. */
export function causing(consequence: string, error: unknown): Trouble {
  const { title, advice } = explain(error);
  return new Trouble(consequence, `${title}. ${advice}`, error);
}
