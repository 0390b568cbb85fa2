/** A converted model on its shelf, open for a load. */

import type { Readable, Writable } from "../../../wasm/cpu/cpu.js";
import { MANIFEST_VERSION, type Manifest, type Shelf } from "../../store/shelf.js";
import { DiskFile } from "./files.js";

/** A digest of what the modules were built from. */
declare const SOTTO_BUILD: string;

export class Stored {
  readonly file: DiskFile;
  readonly dtype: string;
  readonly #shelf: Shelf;

  private constructor(shelf: Shelf, dtype: string, file: DiskFile) {
    this.file = file;
    this.dtype = dtype;
    this.#shelf = shelf;
  }

  static async open(shelf: Shelf, dtype: string, label: string): Promise<Stored> {
    const file = await DiskFile.open(await shelf.folder(true), `${dtype}.gguf`, label);
    return new Stored(shelf, dtype, file);
  }

  /** Replaces the model at this `dtype` with what `write` writes, or else leaves none. */
  static async create(
    shelf: Shelf,
    described: Omit<Manifest, "version" | "bytes">,
    write: (file: Writable) => void,
  ): Promise<Stored> {
    await shelf.removeModel(described.dtype);
    const stored = await Stored.open(shelf, described.dtype, described.id);
    try {
      write(stored.file);
      stored.file.flush();
      const manifest = { version: MANIFEST_VERSION, ...described, bytes: stored.file.size };
      const text = new TextEncoder().encode(JSON.stringify(manifest satisfies Manifest));
      await stored.#write(`${stored.dtype}.json`, (file) => file.append(text));
      return stored;
    } catch (error) {
      await stored.discard();
      throw stored.file.failure ?? error;
    }
  }

  /**
   * Lends `use` the padding that `module` saved for this model, if there is one. It is raw memory,
   * so each build of each module has its own.
   */
  async withPadding<Result>(
    module: string,
    use: (padding: Readable | undefined) => Promise<Result>,
  ): Promise<Result> {
    const name = this.#paddingName(module);
    const open = async (): Promise<DiskFile | undefined> =>
      (await this.#shelf.names()).includes(name)
        ? (await DiskFile.open(await this.#shelf.folder(), name)).hold()
        : undefined;
    const file = await open().catch(() => undefined);
    return use(file).finally(() => file?.close());
  }

  /** `write` says whether it succeeded. A failure only makes the next load slower. */
  async savePadding(module: string, write: (file: Writable) => boolean): Promise<void> {
    const name = this.#paddingName(module);
    const replace = async (): Promise<void> => {
      await this.dropPadding();
      if (!(await this.#write(name, write))) await this.#shelf.remove(name);
    };
    await replace().catch(() => {});
  }

  /** Removes what any build has saved. */
  async dropPadding(): Promise<void> {
    const isPadding = (name: string): boolean =>
      name.startsWith(`${this.dtype}.`) && name.endsWith(".padding");
    for (const old of (await this.#shelf.names()).filter(isPadding)) await this.#shelf.remove(old);
  }

  async discard(): Promise<void> {
    this.file.close();
    await this.#shelf.removeModel(this.dtype).catch(() => {});
  }

  #paddingName(module: string): string {
    return `${this.dtype}.${module}.${SOTTO_BUILD}.padding`;
  }

  async #write<Result>(name: string, write: (file: DiskFile) => Result): Promise<Result> {
    const file = await DiskFile.open(await this.#shelf.folder(), name);
    try {
      return write(file);
    } finally {
      file.close();
    }
  }
}
