import { useCallback, useInsertionEffect, useRef, useState, useSyncExternalStore } from "react";
import type { ListenOptions, LoadProgress, ModelSource, SottoError } from "../index.js";
import { DictationStore, EMPTY } from "./dictation-store.js";
import { transcribers } from "./shared-model.js";
import { type HookOptions, type LoadState, useTranscriber } from "./use-model.js";

/** The options of the load and of `listen`. With `enabled: false`, the first `start` loads. */
export interface DictationOptions extends HookOptions, Omit<ListenOptions, "signal"> {
  /** Gets the text of each utterance once it is final. */
  onFinal?: (text: string) => void;
}

export interface Dictation {
  /** All that was said since the last `reset`: `finalText + interimText`. */
  text: string;
  finalText: string;
  /** The words that may yet change, with the space before them. */
  interimText: string;
  /** That of the model, unless a dictation is under way. Speech is heard while `"listening"`. */
  status: LoadState["status"] | "starting" | "listening" | "stopping";
  /** From `start` to `stop`: what a toggle button shows. */
  isListening: boolean;
  /** Of the model's load. */
  progress: LoadProgress | undefined;
  /** Of the load or the microphone. `start` tries again. */
  error: SottoError | undefined;
  /** Opens the microphone once the model is loaded. */
  start: () => void;
  /** Closes the microphone, and makes the last words final. */
  stop: () => void;
  /** Clears the text. */
  reset: () => void;
}

export function useDictation(model?: ModelSource, options?: DictationOptions): Dictation {
  const [store] = useState(() => new DictationStore());
  const [isWoken, setWoken] = useState(false);
  const enabled = isWoken || options?.enabled;
  const load = useTranscriber(model, { ...options, enabled });
  const state = useSyncExternalStore(store.subscribe, store.snapshot, () => EMPTY);

  const latest = useRef({ model, options });
  // It runs before the effects of children, which may call `start`.
  useInsertionEffect(() => {
    latest.current = { model, options };
  });

  const start = useCallback(() => {
    const { model, options } = latest.current;
    const now = (): DictationOptions => latest.current.options ?? {};
    transcribers.retry(transcribers.keyOf(model, options));
    setWoken(options?.enabled === false);
    store.start(
      () => transcribers.hold(model, options),
      {
        ...options,
        onLevel: (...level) => now().onLevel?.(...level),
        onSpeechStart: () => now().onSpeechStart?.(),
        onSpeechPause: (update) => now().onSpeechPause?.(update),
      },
      // In a microtask of its own, so that a callback's failure is reported and stops nothing.
      (text) => queueMicrotask(() => now().onFinal?.(text)),
    );
  }, [store]);

  const { finalText, interimText, phase } = state;
  const error = state.error ?? load.error;
  const isWaiting = phase === "starting" && load.status === "loading";
  return {
    text: finalText + interimText,
    finalText,
    interimText,
    status: isWaiting ? "loading" : (phase ?? (error ? "error" : load.status)),
    isListening: phase === "starting" || phase === "listening",
    progress: load.progress,
    error,
    start,
    stop: store.stop,
    reset: store.reset,
  };
}
