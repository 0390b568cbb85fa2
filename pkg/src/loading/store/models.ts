/** The stored models, as a page sees them. */

import { SottoError } from "../../errors.js";
import { DTYPE, LOAD_OPTIONS, start } from "../../load.js";
import type { LoadOptions, ModelSource } from "../../model.js";
import * as is from "../../options.js";
import { patiently } from "../../platform/patiently.js";
import { resolve } from "../resolve.js";
import { CacheEntry } from "./entry.js";

export interface StoredModel {
  /** A hub id, a hub file, or a URL without its query. */
  id: string;
  dtype: string;
  /** The size of the converted file. */
  bytes: number;
  /** Of a model from a hub. */
  revision?: string;
}

export interface DeleteOptions {
  dtype?: string;
  revision?: string;
}

export interface Models {
  /** Every whole model that is stored. */
  list(): Promise<StoredModel[]>;
  /** Stores a model of any kind, unless it is stored already. */
  download(model: ModelSource, options?: LoadOptions): Promise<void>;
  /** Whether a load with these options would need no download. */
  has(model: ModelSource, options?: LoadOptions): Promise<boolean>;
  /** Removes a model at each `dtype` and `revision` that the options allow. Loaded ones work on. */
  delete(id: string, options?: DeleteOptions): Promise<void>;
}

const DELETE_OPTIONS: is.Checks<DeleteOptions> = { dtype: DTYPE, revision: LOAD_OPTIONS.revision };

export const models: Models = {
  async list() {
    const all = await Promise.all((await CacheEntry.all()).map((entry) => entry.manifests()));
    const order = ({ id, revision, dtype }: StoredModel): string => `${id} ${revision} ${dtype}`;
    return all
      .flat()
      .map(({ id, dtype, bytes, revision }) => ({
        id,
        dtype,
        bytes,
        ...(revision && { revision }),
      }))
      .sort((a, b) => order(a).localeCompare(order(b), "en"));
  },

  async download(model, options) {
    const { bridge } = await start(model, options, (bridge, request, onReply) => {
      if (request.location.identity) {
        return bridge.ask<"download">({ type: "download", ...request }, onReply);
      }
      const message = "Files that are on this device already are not stored. Load them directly.";
      throw new SottoError("invalid-option", message);
    });
    bridge.close(undefined);
  },

  async has(model, given) {
    const options = is.readOptions(given, LOAD_OPTIONS);
    const identity = resolve(model, options).identity;
    const entry = identity && (await CacheEntry.of(identity, false).catch(() => undefined));
    return (await entry?.find(options.dtype ?? "auto")) !== undefined;
  },

  async delete(id, given) {
    const { dtype, revision } = is.readOptions(given, DELETE_OPTIONS);
    const remove = async (entry: CacheEntry): Promise<void> => {
      const found = dtype ? [await entry.find(dtype)] : await entry.manifests();
      for (const manifest of found) {
        if (manifest && (!revision || revision === manifest.revision)) {
          await entry.removeModel(manifest.dtype);
        }
      }
      // Damaged models and unfinished downloads too.
      if (!dtype && !revision) for (const name of await entry.names()) await entry.remove(name);
      await entry.tidy();
    };
    const identity = resolve(id, {}).identity;
    if (!identity) return;
    // A query tells the models at one URL apart.
    const address = identity.address.includes("?") ? [identity.address] : [];
    for (const entry of await CacheEntry.all(identity.id, ...address)) {
      const releases = [await entry.lockDownloads().catch(refused), await entry.lockModels()];
      await patiently(() => remove(entry))
        .catch(refused)
        .finally(() => releases.map((release) => release()));
    }
  },
};

function refused(cause: unknown): never {
  const message = `The model could not be deleted: ${(cause as Error).message} Try again.`;
  throw new SottoError("storage-unavailable", message, { cause });
}
