// The one model of a kind that the app has loaded, or will load when it is needed.

import { effect, type Signal, signal } from "@preact/signals";
import {
  type LoadOptions,
  type LoadProgress,
  type Model,
  type ModelSource,
  SottoError,
} from "sotto";
import { read, writeOnce } from "../data/access";
import { device, setting } from "../data/settings";
import { installed, noteModulesUsed } from "../offline/install";
import { isWorking, working } from "../offline/work";
import { Trouble } from "../ui/explain";
import { CATALOG, type Kind, type Offered } from "./catalog";
import { deleteModel, hubOf, isStored, noteBegun, noteLoaded, readStorage } from "./hub";
import { listed } from "./loads";

/** The choice of the user's own files. */
export const OWN = "own";

type Load<Loaded> = (source: ModelSource, options: LoadOptions) => Promise<Loaded>;

const storageRead = readStorage();

const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof SottoError && codes.includes(error.code);

export class Slot<Loaded extends Model> {
  readonly kind: Kind;
  /** A hub id, or `OWN`. */
  readonly choice: Signal<string>;
  /** The name of the user's own model, if there is one. */
  readonly ownName: Signal<string>;
  readonly model = signal<Loaded | undefined>();
  /** What the user should know of the last load: that another model stood in, or it was not stored. */
  readonly notice = signal<string | undefined>();
  /** Loads wait for it. */
  readonly restored: Promise<unknown>;
  /** The choice that last loaded, which is the first to fall back on. */
  readonly #lastLoaded: Signal<string>;
  readonly #load: Load<Loaded>;
  #loading: Promise<Loaded> | undefined;
  /** The `#settings` that `model` was loaded with. */
  #loadedWith = "";
  #aborter = new AbortController();
  #waiting = 0;
  /** The user's files, for as long as storage lacks them. */
  #ownFiles: File[] | undefined;
  #failedDownload: { choice: string; error: unknown } | undefined;

  constructor(kind: Kind, load: Load<Loaded>) {
    this.kind = kind;
    this.#load = load;
    this.choice = setting(`model.${kind}`, CATALOG[kind][0].id);
    this.ownName = setting(`ownModel.${kind}`, "");
    this.#lastLoaded = setting(`lastLoaded.${kind}`, "");
    this.restored = storageRead.then(() => this.#restore()).catch(() => {});
    addEventListener("online", () => (this.#failedDownload = undefined));
    // A choice may change in another tab. Work that is under way keeps its model.
    effect(() => {
      if (this.model.value && !isWorking.value && this.#loadedWith !== this.#settings)
        this.release();
    });
  }

  get offered(): Offered | undefined {
    return this.#offer(this.choice.value);
  }

  get name(): string {
    return this.#nameOf(this.choice.value);
  }

  /** It can be used with no download. */
  get isHere(): boolean {
    return this.model.value !== undefined || this.#isStored(this.choice.value);
  }

  get #settings(): string {
    return `${this.choice.value} ${this.name} ${device.value}`;
  }

  /**
   * Downloads and loads the model, unless that has been done. `signal` ends this caller's wait, and
   * the load too if no one else waits for it. If it cannot be downloaded, a stored model takes its
   * place, unless `mayFallBack` is false.
   */
  async get(signal?: AbortSignal, mayFallBack = true): Promise<Loaded> {
    signal?.throwIfAborted();
    // A load that was cancelled may not have ended yet.
    if (this.#aborter.signal.aborted && !this.model.peek()) await this.#loading?.catch(() => {});
    this.#loading ??= working(async () => {
      this.#aborter = new AbortController();
      const options = { device: device.value, signal: this.#aborter.signal };
      await this.restored;
      const [choice, model] = await this.#openOrFallBack(options, mayFallBack);
      // A tab that opened during the download has found the model absent, and chosen another.
      this.choice.value = this.#lastLoaded.value = choice;
      [this.#loadedWith, this.model.value] = [this.#settings, model];
      return model;
    }).catch((error: unknown) => {
      this.#loading = undefined;
      throw error;
    });
    const loading = this.#loading;
    this.#waiting++;
    return new Promise<Loaded>((resolve, reject) => {
      if (signal?.aborted) reject(signal.reason);
      signal?.addEventListener("abort", () => reject(signal.reason));
      loading.then(resolve, reject);
    }).finally(() => {
      if (--this.#waiting === 0 && signal?.aborted) this.#aborter.abort();
    });
  }

  /** For work that can do without it. A download that has failed is not waited for a second time. */
  async getIfReachable(signal?: AbortSignal): Promise<Loaded> {
    const failed = this.#failedDownload;
    if (failed?.choice === this.choice.value && !this.isHere) throw failed.error;
    return this.get(signal);
  }

  /** Does a job with the model `choice`. Any but the chosen one is loaded for that job alone. */
  async use<Result>(
    choice: string,
    signal: AbortSignal,
    job: (model: Loaded) => Promise<Result>,
  ): Promise<Result> {
    if (choice === this.choice.value) return job(await this.get(signal, false));
    const model = await this.open({ device: device.value, signal }, choice);
    return job(model).finally(() => model.dispose());
  }

  /** Loads a copy that the caller must dispose of. */
  async open(options: LoadOptions, choice = this.choice.value): Promise<Loaded> {
    const name = this.#nameOf(choice);
    const onProgress = ({ phase }: LoadProgress): unknown =>
      phase === "download" && noteBegun(choice);
    const model = await listed(name, { ...options, onProgress }, async (tied) => {
      try {
        await Promise.all([installed, storageRead]);
        const [source, hub] = [await this.#source(choice), hubOf(choice)];
        return await this.#load(source, { ...options, ...tied, hub });
      } catch (error) {
        if (hasCode(error, "network", "model-not-found")) this.#failedDownload = { choice, error };
        throw error;
      } finally {
        noteModulesUsed();
        await noteLoaded(choice);
      }
    });
    if (!this.#isStored(choice)) {
      this.notice.value = `${name} was not saved, since storage is full or not allowed. It works until this page is closed.`;
    }
    return model;
  }

  /** Lets go of the model after a failure that may have broken it. */
  recoverFrom(error: unknown): void {
    if (hasCode(error, "internal", "out-of-memory") && this.model.peek()) this.release();
  }

  /** Cancels a load, or frees the model. */
  release(): void {
    this.#aborter.abort();
    if (!this.model.peek()) return;
    this.model.peek()?.dispose();
    this.model.value = this.#loading = undefined;
  }

  choose(choice: string): void {
    [this.choice.value, this.notice.value] = [choice, undefined];
  }

  /** It is loaded too, so that the service worker keeps the modules that it will need offline. */
  async download(id: string): Promise<void> {
    await this.restored;
    const before = this.choice.value;
    // It may be running from memory, since it found no room the last time.
    this.release();
    this.choose(id);
    await this.get(undefined, false).catch((error: unknown) => {
      this.choose(before);
      throw error;
    });
  }

  /** The files are kept only if they load. */
  async chooseOwn(files: File[]): Promise<void> {
    await this.restored;
    const before = [this.choice.value, this.ownName.value, this.#ownFiles] as const;
    this.release();
    [this.choice.value, this.ownName.value, this.#ownFiles] = [OWN, nameOf(files), files];
    try {
      await this.get();
    } catch (error) {
      [this.choice.value, this.ownName.value, this.#ownFiles] = before;
      throw error;
    }
    this.notice.value = undefined;
    const consequence = `${this.name} was not saved, and works only until this page is closed`;
    await working(() => writeOnce(consequence, (db) => db.put("files", files, this.kind)));
    this.#ownFiles = undefined;
    await readStorage();
  }

  /** Deletes a stored model, or with `OWN` the user's. If it was chosen, another stored one is. */
  async delete(choice: string): Promise<void> {
    if (choice === this.choice.value) this.release();
    if (choice === OWN) {
      await writeOnce("Nothing was deleted", (db) => db.delete("files", this.kind));
      [this.ownName.value, this.#ownFiles] = ["", undefined];
      await readStorage();
    } else await deleteModel(choice);
    if (choice === this.choice.value) this.#fallBack();
    this.notice.value = undefined;
  }

  /** Mends a choice that a closed tab or the browser's eviction has left without its model. */
  async #restore(): Promise<void> {
    const own = await read(async (db) => ({ files: await db.get("files", this.kind) }));
    const name = this.name;
    if (own) this.ownName.value = nameOf(own.files ?? []);
    this.#fallBack(name);
  }

  #offer(choice: string): Offered | undefined {
    return CATALOG[this.kind].find(({ id }) => id === choice);
  }

  #nameOf(choice: string): string {
    return this.#offer(choice)?.name ?? (choice === OWN ? this.ownName.value : choice);
  }

  #isStored(choice: string): boolean {
    return choice === OWN ? this.ownName.value !== "" : isStored(choice);
  }

  /** Chooses a stored model if the chosen one is absent, and tells whether the choice changed. */
  #fallBack(name = this.name): boolean {
    const chosen = this.choice.value;
    if (this.#isStored(chosen)) return false;
    const offered = CATALOG[this.kind];
    const candidates = [this.#lastLoaded.value, ...offered.map(({ id }) => id), OWN];
    // An offered model can be downloaded again, which the user's own cannot.
    const withNoneStored = chosen === OWN ? offered[0].id : chosen;
    this.choice.value = candidates.find((choice) => this.#isStored(choice)) ?? withNoneStored;
    if (this.choice.value === chosen) return false;
    this.notice.value = `${name} is not on this device, so Sotto uses ${this.name}.`;
    return true;
  }

  async #openOrFallBack(options: LoadOptions, mayFallBack: boolean): Promise<[string, Loaded]> {
    try {
      return [this.choice.value, await this.open(options)];
    } catch (error) {
      if (!mayFallBack || !hasCode(error, "network") || !this.#fallBack()) throw error;
      return this.#openOrFallBack(options, false);
    }
  }

  async #source(choice: string): Promise<ModelSource> {
    if (choice !== OWN) return choice;
    const files = this.#ownFiles ?? (await read((db) => db.get("files", this.kind)));
    if (files) return files;
    throw new Trouble(`${this.name} is no longer on this device`, "Choose it again under Models.");
  }
}

/** A model of several files goes by the name of the largest. */
function nameOf(files: File[]): string {
  return files.toSorted((a, b) => b.size - a.size)[0]?.name ?? "";
}
