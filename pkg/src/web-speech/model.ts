/** The one model that all of a page's recognizers share. */

import { DEFAULT_TRANSCRIBER } from "../default-models.js";
import {
  type LoadOptions,
  loadTranscriber,
  type ModelSource,
  models,
  SottoError,
  type Transcriber,
} from "../index.js";
import { modelKey } from "../model-key.js";
import { prepareRecording } from "./recording.js";

export interface Configuration extends Omit<LoadOptions, "signal"> {
  /** Default: whisper-tiny. */
  model?: ModelSource;
}

interface Load {
  readonly transcriber: Promise<Transcriber>;
  readonly cancel: AbortController;
  isDone: boolean;
}

let configuration: Configuration = {};
let current: Load | undefined;

const source = (): ModelSource => configuration.model ?? DEFAULT_TRANSCRIBER;

/** Sets the model and how it is loaded. It loads nothing, and unloads a model that differs. */
export function configure(given: Configuration = {}): void {
  if (typeof given !== "object") {
    throw new SottoError("invalid-option", "`configure` takes an object, such as `{ model }`.");
  }
  const before = modelKey(source(), configuration);
  configuration = { ...given };
  if (modelKey(source(), configuration) !== before) unload();
}

/** Loads the model ahead of the first `start()`. */
export async function preload(): Promise<void> {
  await Promise.all([sharedTranscriber(), prepareRecording()]);
}

/** Frees the model, or cancels its load. The next `start()` loads it again. */
export function unload(): void {
  current?.cancel.abort(new SottoError("disposed", "The speech model was unloaded."));
  current?.transcriber.then((transcriber) => transcriber.dispose()).catch(() => {});
  current = undefined;
}

export function sharedTranscriber(): Promise<Transcriber> {
  if (current) return current.transcriber;
  const cancel = new AbortController();
  const transcriber = loadTranscriber(source(), {
    ...configuration,
    signal: cancel.signal,
    onProgress: (progress) => configuration.onProgress?.(progress),
  });
  const load: Load = { transcriber, cancel, isDone: false };
  transcriber.then(
    () => {
      load.isDone = true;
    },
    () => {
      if (current === load) current = undefined;
    },
  );
  current = load;
  return transcriber;
}

export const isDefaultModel = (): boolean => source() === DEFAULT_TRANSCRIBER;

export async function modelStatus(): Promise<"available" | "downloading" | "downloadable"> {
  const isPicked = [source()].flat()[0] instanceof Blob;
  if (current?.isDone || isPicked || (await models.has(source(), configuration)))
    return "available";
  return current ? "downloading" : "downloadable";
}
