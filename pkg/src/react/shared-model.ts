/** Models that components share, each loaded while any of them holds it. */

import { DEFAULT_CHAT, DEFAULT_TRANSCRIBER, DEFAULT_VOICE } from "../default-models.js";
import { Deferred } from "../deferred.js";
import {
  type LoadOptions,
  type LoadProgress,
  loadChat,
  loadTranscriber,
  loadVoice,
  type Model,
  type ModelSource,
  type SottoError,
} from "../index.js";
import { modelKey } from "../model-key.js";

/** StrictMode and a change of route mount a component again at once, and should find its model. */
const LINGER_MS = 1000;

export interface Snapshot<M> {
  model?: M;
  progress?: LoadProgress;
  error?: SottoError;
}

type Loader<M> = (source: ModelSource, options: LoadOptions) => Promise<M>;

export interface Hold<M> {
  /** The outcome of the current load. */
  model(): Promise<M>;
  /** Gives up a model that can do no more, so that a retry loads it afresh. */
  discard(error: SottoError): void;
  release(): void;
}

class SharedModel<M extends Model> {
  snapshot: Snapshot<M> = {};
  outcome = new Deferred<M>();
  readonly holders = new Set<() => void>();
  lingering: ReturnType<typeof setTimeout> | undefined;
  readonly #cancel = new AbortController();
  readonly #load: (options: LoadOptions) => Promise<M>;

  constructor(load: (options: LoadOptions) => Promise<M>) {
    this.#load = load;
    this.#start();
  }

  retry(): void {
    if (!this.snapshot.error) return;
    this.outcome = new Deferred();
    this.#publish({});
    this.#start();
  }

  discard(error: SottoError): void {
    const { model } = this.snapshot;
    if (!model) return;
    model.dispose();
    this.outcome = new Deferred();
    this.outcome.reject(error);
    this.#publish({ error });
  }

  dispose(): void {
    clearTimeout(this.lingering);
    this.#cancel.abort();
    this.outcome.promise.then((model) => model.dispose()).catch(() => {});
  }

  #start(): void {
    const { signal } = this.#cancel;
    this.#load({ signal, onProgress: (progress) => this.#publish({ progress }) }).then(
      (model) => {
        this.outcome.resolve(model);
        this.#publish({ model });
      },
      (error: SottoError) => {
        this.outcome.reject(error);
        this.#publish({ error });
      },
    );
  }

  #publish(snapshot: Snapshot<M>): void {
    this.snapshot = snapshot;
    for (const notify of this.holders) notify();
  }
}

/** The models of one kind, by key. */
export class ModelPool<M extends Model> {
  readonly #models = new Map<string, SharedModel<M>>();
  readonly #load: Loader<M>;
  readonly #default: string;

  constructor(load: Loader<M>, defaultSource: string) {
    this.#load = load;
    this.#default = defaultSource;
  }

  keyOf(source: ModelSource | undefined, options: LoadOptions | undefined): string {
    return modelKey(source ?? this.#default, options);
  }

  snapshot(key: string): Snapshot<M> | undefined {
    return this.#models.get(key)?.snapshot;
  }

  retry(key: string): void {
    this.#models.get(key)?.retry();
  }

  hold(source: ModelSource | undefined, options?: LoadOptions, onChange?: () => void): Hold<M> {
    const key = this.keyOf(source, options);
    const load = (own: LoadOptions): Promise<M> =>
      this.#load(source ?? this.#default, { ...options, ...own });
    const shared = this.#models.get(key) ?? this.#add(key, load);
    const notify = (): void => onChange?.();
    shared.holders.add(notify);
    clearTimeout(shared.lingering);
    return {
      model: () => shared.outcome.promise,
      discard: (error) => shared.discard(error),
      release: () => {
        if (!shared.holders.delete(notify) || shared.holders.size > 0) return;
        if (shared.snapshot.error) this.#remove(key);
        else shared.lingering = setTimeout(() => this.#remove(key), LINGER_MS);
      },
    };
  }

  #add(key: string, load: (options: LoadOptions) => Promise<M>): SharedModel<M> {
    // A model that is being replaced gives up its memory first.
    for (const [other, { holders }] of this.#models) if (holders.size === 0) this.#remove(other);
    const shared = new SharedModel(load);
    this.#models.set(key, shared);
    return shared;
  }

  #remove(key: string): void {
    this.#models.get(key)?.dispose();
    this.#models.delete(key);
  }
}

export const transcribers = /* @__PURE__ */ new ModelPool(loadTranscriber, DEFAULT_TRANSCRIBER);
export const chats = /* @__PURE__ */ new ModelPool(loadChat, DEFAULT_CHAT);
export const voices = /* @__PURE__ */ new ModelPool(loadVoice, DEFAULT_VOICE);
