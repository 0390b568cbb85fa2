/** A model's files, wherever they are. */

import { SottoError } from "../errors.js";
import type { Location } from "../protocol.js";
import { readBody, refused, request } from "./download.js";

/** A file that is there, and has not been read yet. */
export interface Entry {
  name: string;
  /** As far as it is known: a server may not say, or may give the compressed size. */
  size: number;
  isExact: boolean;
  /** `onPiece` sees what is downloaded as it comes, and ends the download by throwing. */
  read(onPiece?: (piece: Uint8Array<ArrayBuffer>) => void): Promise<File>;
}

const picked = (file: Blob, name: string): Entry => ({
  name,
  size: file.size,
  isExact: true,
  read: async () => new File([file], name),
});

export class Folder {
  readonly #location: Location;

  constructor(location: Location) {
    this.#location = location;
  }

  async find(name: string): Promise<Entry | undefined> {
    const location = this.#location;
    if ("files" in location) {
      const file = location.files.find((file) => file.name === name);
      return file && picked(file, name);
    }
    if ("file" in location) return undefined;
    const url = new URL(encodeURIComponent(name), location.folder);
    url.search = new URL(location.folder).search;
    return open(url, name, location.headers);
  }

  /** The one file that holds the whole model, if it is of that kind. */
  async findSingle(): Promise<Entry | undefined> {
    const location = this.#location;
    if ("folder" in location) return undefined;
    if ("file" in location) {
      const url = new URL(location.file);
      const name = url.pathname.replace(/.*\//, "");
      return (await open(url, name, location.headers)) ?? Promise.reject(this.lacks(name));
    }
    const isLone = location.files.length === 1;
    const suits = ({ name = "" }: File): boolean =>
      /\.gguf$/i.test(name) || (isLone && !/\.(json|safetensors)$/.test(name));
    const [file, other] = location.files.filter(suits);
    if (!other) return file && picked(file, file.name ?? "the file");
    const message = `Both ${file?.name} and ${other.name} were chosen. Choose one whole GGUF file.`;
    throw new SottoError("invalid-option", message);
  }

  async require(name: string): Promise<Entry> {
    const entry = await this.find(name);
    if (entry) return entry;
    throw this.lacks(name);
  }

  lacks(name: string): SottoError {
    const advice =
      "files" in this.#location
        ? "Choose config.json and the model's other .json, .jinja and .safetensors files."
        : "Check the model's name, `hub` and `revision`. A private or gated model needs a token " +
          "in `headers`.";
    const message = `There is no ${name} in ${this.#location.label}. ${advice}`;
    return new SottoError("model-not-found", message);
  }
}

async function open(url: URL, name: string, headers: HeadersInit): Promise<Entry | undefined> {
  const response = await request(url, { headers });
  // The hub answers 401 for a repository that is not there, a bucket may answer 403 for a file
  // that is not, and a dev server answers with its index page.
  const isPage = response.ok && response.headers.get("content-type")?.startsWith("text/html");
  if (isPage || [401, 403, 404, 410].includes(response.status)) return undefined;
  if (!response.ok) throw refused(url, response);
  return {
    name,
    size: Number(response.headers.get("content-length")),
    // Another origin's encoding is hidden.
    isExact:
      response.type === "basic" &&
      response.headers.has("content-length") &&
      !response.headers.has("content-encoding"),
    read: async (onPiece) => new File([await readBody(url, response, onPiece)], name),
  };
}
