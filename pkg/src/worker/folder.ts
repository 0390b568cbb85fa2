/** A model's files, wherever they are. */

import { SottoError } from "../errors.js";
import type { Location } from "../protocol.js";
import { readBody, refused, request } from "./download.js";

/** A file that is there, and has not been read yet. */
export interface Entry {
  /** As far as it is known: a server may not say, or may give the compressed size. */
  size: number;
  read(onBytes?: (count: number) => void): Promise<File>;
}

export class Folder {
  readonly #location: Location;

  constructor(location: Location) {
    this.#location = location;
  }

  async find(name: string): Promise<Entry | undefined> {
    const location = this.#location;
    if ("files" in location) {
      const file = location.files.find((file) => file.name === name);
      return file && { size: file.size, read: async () => file };
    }
    const url = new URL(encodeURIComponent(name), location.folder);
    url.search = new URL(location.folder).search;
    const response = await request(url, { headers: location.headers });
    // The hub answers 401 for a repository that is not there, a bucket may answer 403 for a file
    // that is not, and a dev server answers with its index page.
    const isPage = response.ok && response.headers.get("content-type")?.startsWith("text/html");
    if (isPage || [401, 403, 404, 410].includes(response.status)) return undefined;
    if (!response.ok) throw refused(url, response);
    return {
      size: Number(response.headers.get("content-length")),
      read: async (onBytes) => new File([await readBody(url, response, onBytes)], name),
    };
  }

  async require(name: string): Promise<Entry> {
    const entry = await this.find(name);
    if (entry) return entry;
    throw this.lacks(name);
  }

  lacks(name: string): SottoError {
    const advice =
      "files" in this.#location
        ? "Choose config.json, generation_config.json, tokenizer.json and the .safetensors files."
        : "Check the model's name, `hub` and `revision`. A private or gated model needs a token " +
          "in `headers`.";
    const message = `There is no ${name} in ${this.#location.label}. ${advice}`;
    return new SottoError("model-not-found", message);
  }
}
