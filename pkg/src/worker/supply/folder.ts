/** A model's files, wherever they are. */

import type { Readable } from "../../../wasm/cpu/cpu.js";
import { SottoError } from "../../errors.js";
import type { Location } from "../../protocol.js";
import { BlobFile } from "./files.js";
import { Spool } from "./spool.js";
import { Transfer } from "./transfer.js";

/**
 * Throws if a file cannot be used. Returns the least length that its header implies, or nothing if
 * more of its `start` is needed to tell.
 */
export type Check = (start: Readable, length: number | undefined) => number | undefined;

/** A browser queues requests past its sixth to a host, so progress cannot always wait for them. */
const LISTING_MS = 2000;

/** A file that is there, and may not have arrived yet. */
export interface Entry {
  /** Its download ends as soon as it fails `check`. */
  read(check: Check): Promise<Readable>;
}

export class Folder {
  readonly #location: Location;
  readonly #spool: (name: string) => Promise<Spool>;
  readonly #onProgress: (loaded: number, total: number) => void;
  readonly #transfers: Transfer[] = [];
  readonly #closed = new AbortController();
  #reportsFrom = Infinity;

  /** `spool` gives the place for a file of weights. */
  constructor(
    location: Location,
    spool: (name: string) => Promise<Spool>,
    onProgress: (loaded: number, total: number) => void,
  ) {
    this.#location = location;
    this.#spool = spool;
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
    if (performance.now() < this.#reportsFrom || "files" in this.#location) return;
    const sum = (bytes: (transfer: Transfer) => number): number =>
      this.#transfers.reduce((sum, transfer) => sum + bytes(transfer), 0);
    this.#onProgress(
      sum(({ spool }) => spool.size),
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
  ): Promise<Entry | undefined> {
    const location = this.#location;
    if ("files" in location) {
      const file = location.files.find((file) => file.name === name);
      return file && picked(file, name);
    }
    if (!location.folder) return undefined;
    const url = new URL(name.split("/").map(encodeURIComponent).join("/"), location.folder);
    url.search = new URL(location.folder).search;
    const spool = isWeights ? await this.#spool(name) : new Spool(name);
    return this.#open(url, location.headers, spool);
  }

  /** The one picked file that holds a whole model, if there is one. */
  pickSingle(): Entry | undefined {
    return "files" in this.#location ? pickSingle(this.#location.files) : undefined;
  }

  /** The file that the address names, if it may name one. */
  async findSingle(): Promise<Entry | undefined> {
    const location = this.#location;
    if ("files" in location || !location.file) return undefined;
    const url = new URL(location.file);
    const name = url.pathname.replace(/.*\//, "");
    const entry = await this.#open(url, location.headers, await this.#spool(name));
    return entry ?? (location.folder ? undefined : Promise.reject(this.lacks(name)));
  }

  async require(name: string): Promise<Entry> {
    return (await this.find(name)) ?? Promise.reject(this.lacks(name));
  }

  lacks(name: string): SottoError {
    const advice =
      "files" in this.#location
        ? name.includes("/")
          ? "Choose the model's whole folder, or give that file its path as its name."
          : "Choose config.json and the model's other .json, .txt, .jinja and .safetensors files."
        : "Check the model's name, `hub` and `revision`, and name a .gguf or .bin file in full. " +
          "A private or gated model needs a token in `headers`.";
    return new SottoError("model-not-found", `There is no ${name} in ${this.label}. ${advice}`);
  }

  async #open(url: URL, headers: Record<string, string>, spool: Spool): Promise<Entry | undefined> {
    const transfer = new Transfer(url, headers, spool, this.#closed.signal);
    if (!(await transfer.open())) return undefined;
    this.#transfers.push(transfer);
    const read = async (check: Check): Promise<Readable> => {
      let tried = 0;
      await transfer.finish(() => {
        // Each check begins at the first byte, so they come ever further apart.
        if (transfer.implied === undefined && spool.size >= 2 * tried) {
          tried = spool.size;
          transfer.implied = check(spool, transfer.exactSize);
        }
        this.#report();
      });
      this.#report();
      return spool;
    };
    return { read };
  }
}

function picked(file: Blob, name: string): Entry {
  return { read: async () => new BlobFile(name, file) };
}

/** Beside a `config.json`, a .bin file is PyTorch's. */
function pickSingle(files: File[]): Entry | undefined {
  const isCheckpoint = files.some(({ name }) => name === "config.json");
  const suits = ({ name = "" }: File): boolean =>
    /\.gguf$/i.test(name) ||
    (!isCheckpoint && /\.bin$/i.test(name)) ||
    (files.length === 1 && !/\.(json|safetensors)$/.test(name));
  const [file, other] = files.filter(suits);
  if (!other) return file && picked(file, file.name ?? "the file");
  const message = `Both ${file?.name} and ${other.name} were chosen. Choose one whole model.`;
  throw new SottoError("invalid-option", message);
}
