/**
 * The store has an entry for each address that a model came from: a folder, and two locks.
 * `docs/models.md` lists its files.
 */

import * as platform from "../../platform/index.js";
import { patiently } from "../../platform/patiently.js";
import type { Storage } from "../../platform/types.js";

export const DOWNLOADS = "downloads";
/** The one folder that is not an entry. */
export const PROFILES = "profiles";
export const MANIFEST_VERSION = 1;
/** A download that nobody has gone on with for this long is given up. */
const ABANDONED_MS = 14 * 24 * 3600 * 1000;

/** What tells one stored model from another. */
export interface Identity {
  /** What users know it by. */
  id: string;
  revision?: string;
  /** Its URL, with the hub, the revision and any query. */
  address: string;
}

/** It is written after the model's file and removed before it, so it says that the file is whole. */
export interface Manifest extends Omit<Identity, "address"> {
  version: number;
  dtype: string;
  /** Whether `"auto"` means this `dtype` for this model. */
  isAuto: boolean;
  bytes: number;
}

/** A name for any text. An address may hold a secret, so it is never stored. */
export async function digest(text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  const words = Array.from(new Uint32Array(hash, 0, 3));
  return words.map((word) => word.toString(16).padStart(8, "0")).join("");
}

export class CacheEntry {
  readonly storage: Storage;
  readonly #name: string;

  private constructor(storage: Storage, name: string) {
    this.storage = storage;
    this.#name = name;
  }

  /** It fails where there is no storage, or it is forbidden. */
  static async of({ id, address }: Identity, forWriting: boolean): Promise<CacheEntry> {
    const storage = await platform.openStorage(forWriting);
    return new CacheEntry(storage, `${await digest(id)}-${await digest(address)}`);
  }

  /** All of them, or those of an id, or of an id and an address. Where there is no storage, there are none. */
  static async all(...known: string[]): Promise<CacheEntry[]> {
    const storage = await platform.openStorage(false).catch(() => undefined);
    if (!storage) return [];
    const prefix = (await Promise.all(known.map(digest))).join("-");
    const names = (await storage.list("")).filter(
      (name) => name.startsWith(prefix) && name !== PROFILES,
    );
    return names.map((name) => new CacheEntry(storage, name));
  }

  path(name: string): string {
    return `${this.#name}/${name}`;
  }

  /** For whatever downloads to the entry, adds to it or tidies it. It gives what releases it. */
  async lockDownloads(): Promise<() => void> {
    return (await this.storage.lock(this.#name)) as () => void;
  }

  /** For whatever opens or removes a model. One that needs both locks takes this second. */
  async lockModels(): Promise<() => void> {
    return (await this.storage.lock(this.path("models"))) as () => void;
  }

  /** The models whose files are there, at their full size. */
  async manifests(): Promise<Manifest[]> {
    const names = await this.names();
    const read = async (name: string): Promise<Manifest[]> => {
      const manifest: Manifest = JSON.parse(await this.storage.readText(this.path(name)));
      const file = `${manifest.dtype}.gguf`;
      // Some browsers do not show a file that another tab is loading.
      const { size } = await this.storage
        .stat(this.path(file))
        .catch(() => ({ size: manifest.bytes }));
      const isWhole = names.includes(file) && size === manifest.bytes;
      return manifest.version === MANIFEST_VERSION && isWhole ? [manifest] : [];
    };
    const listed = names.filter((name) => name.endsWith(".json"));
    return (await Promise.all(listed.map((name) => read(name).catch(() => [])))).flat();
  }

  async find(dtype: string): Promise<Manifest | undefined> {
    const suits = (found: Manifest): boolean =>
      dtype === "auto" ? found.isAuto : found.dtype === dtype;
    return (await this.manifests()).find(suits);
  }

  names(): Promise<string[]> {
    return this.storage.list(this.#name);
  }

  remove(name: string): Promise<void> {
    return this.storage.remove(this.path(name));
  }

  async removeModel(dtype: string): Promise<void> {
    await this.remove(`${dtype}.json`);
    for (const name of await this.names()) {
      if (name.startsWith(`${dtype}.`)) await this.remove(name);
    }
  }

  /** Removes what no load will use, and then the entry itself if it is empty. */
  async tidy(): Promise<void> {
    const names = await this.names();
    for (const name of names) {
      const manifest = name.replace(/\..*/, ".json");
      const isWanted = name === DOWNLOADS ? await this.#isDownloading() : names.includes(manifest);
      if (!isWanted) await this.remove(name);
    }
    if ((await this.names()).length === 0) await this.storage.remove(this.#name);
  }

  /** Tidies each entry that nobody is downloading to, as far as it can. */
  static async tidyAll(): Promise<void> {
    for (const entry of await CacheEntry.all().catch(() => []))
      await entry.#ifFree(() => entry.tidy());
  }

  /** A tab that is closed just as it has stored a model leaves the download behind. */
  dropSpentDownload(): Promise<void> {
    return this.#ifFree(async () => {
      if ((await this.names()).includes(DOWNLOADS)) await patiently(() => this.tidy());
    });
  }

  /** Does work that may be left undone, if the download lock is free. */
  async #ifFree(work: () => Promise<void>): Promise<void> {
    const release = await this.storage.lock(this.#name, true).catch(() => undefined);
    if (release) await work().then(release, release);
  }

  /** A download from before a model was stored has done its job. */
  async #isDownloading(): Promise<boolean> {
    const stat = (name: string) => this.storage.stat(this.path(name));
    const names = await this.storage.list(this.path(DOWNLOADS));
    const files = await Promise.all(names.map((name) => stat(`${DOWNLOADS}/${name}`)));
    const stored = await Promise.all(
      (await this.manifests()).map(({ dtype }) => stat(`${dtype}.json`)),
    );
    const since = Math.max(Date.now() - ABANDONED_MS, ...stored.map((it) => it.lastModified));
    return files.some(({ size, lastModified }) => size && lastModified > since);
  }
}
