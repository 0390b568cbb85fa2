import { useCallback, useSyncExternalStore } from "react";
import type {
  Chat,
  ChatOptions,
  LoadOptions,
  LoadProgress,
  Model,
  ModelSource,
  SottoError,
  Transcriber,
  Voice,
  VoiceOptions,
} from "../index.js";
import { chats, type ModelPool, type Snapshot, transcribers, voices } from "./shared-model.js";

/** A load's options. The hook has the progress, and unmounting cancels. */
export type HookOptions<Options = LoadOptions> = Omit<Options, "onProgress" | "signal"> & {
  /** While it is false, nothing is loaded. Default: true. */
  enabled?: boolean;
};

export interface LoadState {
  status: "idle" | "loading" | "ready" | "error";
  /** While loading. */
  progress: LoadProgress | undefined;
  error: SottoError | undefined;
  /** Loads again after an error. */
  retry: () => void;
}

/** The model is there under `Name` once `status` is `"ready"`. */
export type Loaded<Name extends string, M> = LoadState &
  (
    | ({ status: "ready" } & Record<Name, M>)
    | ({ status: "idle" | "loading" | "error" } & Record<Name, undefined>)
  );

const NOTHING_YET: Snapshot<never> = {};

export function useTranscriber(
  model?: ModelSource,
  options?: HookOptions,
): Loaded<"transcriber", Transcriber> {
  return useModel("transcriber", transcribers, model, options);
}

export function useChat(
  model?: ModelSource,
  options?: HookOptions<ChatOptions>,
): Loaded<"chat", Chat> {
  return useModel("chat", chats, model, options);
}

export function useVoice(
  model?: ModelSource,
  options?: HookOptions<VoiceOptions>,
): Loaded<"voice", Voice> {
  return useModel("voice", voices, model, options);
}

function useModel<Name extends string, M extends Model>(
  name: Name,
  pool: ModelPool<M>,
  source: ModelSource | undefined,
  options: HookOptions | undefined,
): Loaded<Name, M> {
  const isEnabled = options?.enabled ?? true;
  const key = pool.keyOf(source, options);
  // biome-ignore lint/correctness/useExhaustiveDependencies: `key` stands for `source` and `options`.
  const subscribe = useCallback(
    (onChange: () => void) => (isEnabled ? pool.hold(source, options, onChange).release : () => {}),
    [pool, key, isEnabled],
  );
  const { model, progress, error } = useSyncExternalStore<Snapshot<M>>(
    subscribe,
    () => (isEnabled && pool.snapshot(key)) || NOTHING_YET,
    () => NOTHING_YET,
  );
  const retry = useCallback(() => pool.retry(key), [pool, key]);
  const status = !isEnabled ? "idle" : model ? "ready" : error ? "error" : "loading";
  return { [name]: model, status, progress, error, retry } as Loaded<Name, M>;
}
