/** A model's files, wherever they are. */

import type { Readable } from "../../../wasm/cpu/cpu.js";
import { SottoError } from "../../errors.js";
import * as platform from "../../platform/index.js";
import type { FileData, Location } from "../../protocol.js";
import { type Convert, ConvertingDownload } from "./converting.js";
import { type Download, PartialDownload } from "./partial.js";
import { Transfer } from "./transfer.js";

/**
 * Throws if a file cannot be used. Returns the least length that its header implies, or nothing if
 * more of its `start` is needed to tell.
 */
export type Check = (start: Readable, length: number | undefined) => number | undefined;

/** A browser queues requests past its sixth to a host, so progress cannot always wait for them. */
const LISTING_MS = 2000;

const ONNX = /\.onnx$/i;

/** A file that is there, and may not have arrived yet. */
export interface FoundFile {
  /** Its download ends as soon as it fails `check`. */
  read(check: Check): Promise<Readable>;
}

export class FileSource {
  /** The URLs of the local files that have been found. */
  readonly local: string[] = [];
  readonly #location: Location;
  readonly #partial: (name: string) => Promise<PartialDownload>;
  readonly #onProgress: (loaded: number, total: number) => void;
  readonly #transfers: Transfer[] = [];
  readonly #closed = new AbortController();
  #reportsFrom = Infinity;

  /** `partial` gives the place for a file of weights. */
  constructor(
    location: Location,
    partial: (name: string) => Promise<PartialDownload>,
    onProgress: (loaded: number, total: number) => void,
  ) {
    this.#location = location;
    this.#partial = partial;
    this.#onProgress = onProgress;
  }

  get label(): string {
    return this.#location.label;
  }

  /** Whether the files may be of different versions of the model. */
  get hasChanged(): boolean {
    return this.#transfers.some(({ hasChanged }) => hasChanged);
  }

  /** The files are being asked for. */
  startListing(): void {
    this.#reportsFrom = performance.now() + LISTING_MS;
  }

  /** All the files have been found, so their total is known. */
  startReporting(): void {
    this.#reportsFrom = 0;
    this.#report();
  }

  #report(): void {
    if (performance.now() < this.#reportsFrom || this.#transfers.length === 0) return;
    const sum = (bytes: (transfer: Transfer) => number): number =>
      this.#transfers.reduce((sum, transfer) => sum + bytes(transfer), 0);
    this.#onProgress(
      sum(({ partial }) => partial.size),
      sum(({ size }) => size),
    );
  }

  /** Ends any download that is under way. */
  close(): void {
    this.#closed.abort();
  }

  /** Whether a file that will not be read is there. Nothing of it is stored. */
  async has(name: string): Promise<boolean> {
    return (await this.find(name, false).catch(() => undefined)) !== undefined;
  }

  async find(
    name: string,
    isWeights = !/\.(json|jinja|txt)$/.test(name),
  ): Promise<FoundFile | undefined> {
    return this.#find(name, async () =>
      isWeights ? this.#partial(name) : new PartialDownload(name),
    );
  }

  /** A safetensors file, which is converted to `dtype` on its way if it must be downloaded. */
  findConverting(name: string, dtype: string, convert: Convert): Promise<FoundFile | undefined> {
    const download = async (): Promise<Download> =>
      new ConvertingDownload(name, await this.#partial(`${name} at ${dtype}`), convert);
    return this.#find(name, download);
  }

  async #find(name: string, download: () => Promise<Download>): Promise<FoundFile | undefined> {
    const location = this.#location;
    if ("files" in location) {
      const file = location.files.find((file) => file.name === name);
      return file && picked(file.data, name);
    }
    if (!location.folder) return undefined;
    const url = new URL(name.split("/").map(encodeURIComponent).join("/"), location.folder);
    url.search = new URL(location.folder).search;
    return this.#open(url, location.headers, await download());
  }

  /** The name of the ONNX file, if the model is one. */
  onnxName(isVoice: boolean): string | undefined {
    const location = this.#location;
    if ("files" in location) {
      // A checkpoint's folder may hold exports of it.
      if (!isVoice && location.files.some(({ name }) => name === "config.json")) return undefined;
      return pickOne(location.files, (name) => ONNX.test(name))?.name;
    }
    const name = location.file && new URL(location.file).pathname.replace(/.*\//, "");
    return name && ONNX.test(name) ? name : undefined;
  }

  /** The JSON file that goes with the ONNX file `name`. A browser that saves it may rename it. */
  async findDescription(name: string): Promise<FoundFile | undefined> {
    const location = this.#location;
    if ("files" in location) {
      const isJson = (it: string): boolean => /\.json$/i.test(it);
      const file =
        location.files.find((it) => it.name === `${name}.json`) ?? pickOne(location.files, isJson);
      return file && picked(file.data, file.name as string);
    }
    const url = new URL(location.file as string);
    url.pathname += ".json";
    return this.#open(url, location.headers, new PartialDownload(`${name}.json`));
  }

  /** The one picked file that holds a whole model, if there is one. */
  pickSingle(): FoundFile | undefined {
    return "files" in this.#location ? pickSingle(this.#location.files) : undefined;
  }

  /** The file that the address names, if it may name one. */
  async findSingle(): Promise<FoundFile | undefined> {
    const location = this.#location;
    if ("files" in location || !location.file) return undefined;
    const url = new URL(location.file);
    const name = url.pathname.replace(/.*\//, "");
    const found = await this.#open(url, location.headers, await this.#partial(name));
    return found ?? (location.folder ? undefined : Promise.reject(this.lacks(name)));
  }

  /** The file that may hold the same model at 8 bits, if the server gives it. */
  async findQuantized(): Promise<FoundFile | undefined> {
    const location = this.#location;
    if ("files" in location || !location.quantized) return undefined;
    const partial = await this.#partial(location.quantized.replace(/.*\//, ""));
    const url = new URL(location.quantized);
    // A refusal that has no CORS headers looks like a network error, unless the file has come before.
    return this.#open(url, location.headers, partial).catch((error: SottoError) => {
      if (error.code === "network" && partial.size > 0) throw error;
      return undefined;
    });
  }

  /** The file that was found last will not be used. */
  forgetLast(): void {
    this.#transfers.pop()?.partial.restart(undefined);
    this.#reportsFrom = Infinity;
  }

  async require(name: string): Promise<FoundFile> {
    return (await this.find(name)) ?? Promise.reject(this.lacks(name));
  }

  lacks(name: string): SottoError {
    const location = this.#location;
    let advice =
      "Check the model's name, `hub` and `revision`, and name a .gguf or .bin file in full. " +
      "A private or gated model needs a token in `headers`.";
    if (/\.onnx\.json$/i.test(name)) {
      advice = "Check the voice's name. It needs both its .onnx file and its .onnx.json.";
    } else if ("files" in location) {
      advice = name.includes("/")
        ? "Choose the model's whole folder, or give that file its path as its name."
        : "Choose config.json and the model's other .json, .txt, .jinja and .safetensors files.";
    } else if ((location.folder ?? location.file)?.startsWith("file:")) advice = "Check the path.";
    return new SottoError("model-not-found", `There is no ${name} in ${this.label}. ${advice}`);
  }

  async #open(
    url: URL,
    headers: Record<string, string>,
    partial: Download,
  ): Promise<FoundFile | undefined> {
    if (url.protocol === "file:") {
      const file = platform.openLocal(url);
      if (file) this.local.push(url.href);
      // A module's tensors are named after its folder.
      return file && { read: async () => ({ ...file, name: partial.name }) };
    }
    const transfer = new Transfer(url, headers, partial, this.#closed.signal);
    if (!(await transfer.open())) return undefined;
    this.#transfers.push(transfer);
    const read = async (check: Check): Promise<Readable> => {
      let tried = 0;
      await transfer.finish(() => {
        // Each check begins at the first byte, so they come ever further apart.
        if (transfer.implied === undefined && partial.size >= 2 * tried) {
          tried = partial.size;
          transfer.implied = check(partial, transfer.exactSize);
        }
        this.#report();
      });
      this.#report();
      return partial.result();
    };
    return { read };
  }
}

function picked(data: FileData, name: string): FoundFile {
  return { read: async () => platform.memoryFile(name, data) };
}

type Picked = { name?: string; data: FileData };

/** Beside a `config.json`, a .bin file is PyTorch's. */
function pickSingle(files: Picked[]): FoundFile | undefined {
  const isCheckpoint = files.some(({ name }) => name === "config.json");
  const suits = (name: string): boolean =>
    /\.gguf$/i.test(name) ||
    (!isCheckpoint && /\.bin$/i.test(name)) ||
    (files.length === 1 && !/\.(json|safetensors)$/.test(name));
  const file = pickOne(files, suits);
  return file && picked(file.data, file.name ?? "the file");
}

function pickOne(files: Picked[], suits: (name: string) => boolean): Picked | undefined {
  const [file, other] = files.filter(({ name = "" }) => suits(name));
  if (!other) return file;
  const message = `Both ${file?.name} and ${other.name} were chosen. Choose one whole model.`;
  throw new SottoError("invalid-option", message);
}
