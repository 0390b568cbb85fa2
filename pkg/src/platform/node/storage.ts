/** The store, in a folder on disk. */

import type { Storage, SyncFile } from "../types.js";
import { fs, path } from "./builtins.js";
import { cacheFolder, lock } from "./locks.js";

const ERROR_NAMES: Record<string, string> = {
  ENOENT: "NotFoundError",
  ENOSPC: "QuotaExceededError",
  EDQUOT: "QuotaExceededError",
};

/** Gives a failure the name that it would have in a browser. */
function attempt<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const { code = "UnknownError", message } = error as NodeJS.ErrnoException;
    throw new DOMException(message, ERROR_NAMES[code] ?? code);
  }
}

export async function openStorage(forWriting: boolean): Promise<Storage> {
  const root = path.join(cacheFolder(), "store");
  if (forWriting) attempt(() => fs.mkdirSync(root, { recursive: true }));
  const at =
    <Result, Rest extends unknown[]>(work: (file: string, ...rest: Rest) => Result) =>
    async (inside: string, ...rest: Rest): Promise<Result> =>
      attempt(() => work(path.join(root, inside), ...rest));
  return {
    list: at((folder) => {
      const isFolder = fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory();
      return isFolder ? fs.readdirSync(folder) : [];
    }),
    stat: at((file) => {
      const { size, mtimeMs } = fs.statSync(file);
      return { size, lastModified: mtimeMs };
    }),
    readText: at((file) => fs.readFileSync(file, "utf8")),
    open: at(open),
    remove: at((file) => fs.rmSync(file, { recursive: true, force: true })),
    lock,
  };
}

function open(file: string, create: boolean): SyncFile {
  if (create) fs.mkdirSync(path.dirname(file), { recursive: true });
  let fd = fs.openSync(file, create ? fs.constants.O_RDWR | fs.constants.O_CREAT : "r");
  return {
    read: (into: Uint8Array, { at = 0 } = {}) =>
      attempt(() => fs.readSync(fd, into, 0, into.length, at)),
    write: (bytes: Uint8Array, { at = 0 } = {}) =>
      attempt(() => fs.writeSync(fd, bytes, 0, bytes.length, at)),
    getSize: () => attempt(() => fs.fstatSync(fd).size),
    truncate: (size) => attempt(() => fs.ftruncateSync(fd, size)),
    flush: () => attempt(() => fs.fsyncSync(fd)),
    close() {
      // A second close could hit another file that has been given the same number.
      if (fd >= 0) fs.closeSync(fd);
      fd = -1;
    },
  };
}
