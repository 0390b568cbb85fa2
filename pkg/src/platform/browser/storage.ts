/** The store, on the Origin Private File System and Web Locks. */

import { patiently } from "../patiently.js";
import type { Storage, SyncFile } from "../types.js";

const ROOT = "sotto";

export async function openStorage(forWriting: boolean): Promise<Storage> {
  const canWrite = navigator.locks && "createSyncAccessHandle" in FileSystemFileHandle.prototype;
  if (forWriting && !canWrite) throw new DOMException("", "NotSupportedError");
  const origin = await navigator.storage.getDirectory();
  const root = await origin.getDirectoryHandle(ROOT, { create: forWriting });

  async function folder(names: string[], create = false): Promise<FileSystemDirectoryHandle> {
    let found = root;
    for (const name of names.filter(Boolean))
      found = await found.getDirectoryHandle(name, { create });
    return found;
  }
  async function handle(path: string, create = false): Promise<FileSystemFileHandle> {
    const names = path.split("/");
    return (await folder(names.slice(0, -1), create)).getFileHandle(names.at(-1) as string, {
      create,
    });
  }
  async function list(path: string): Promise<string[]> {
    const names = [];
    for await (const name of (await folder(path.split("/"))).keys()) names.push(name);
    return names;
  }
  async function remove(path: string): Promise<void> {
    const names = path.split("/");
    await (await folder(names.slice(0, -1))).removeEntry(names.at(-1) as string, {
      recursive: true,
    });
  }
  async function open(path: string, create: boolean): Promise<SyncFile> {
    const file = await handle(path, create);
    return patiently(() => file.createSyncAccessHandle());
  }
  const stat = async (path: string): Promise<File> => (await handle(path)).getFile();
  return {
    list: async (path) => (await list(path).catch(ignoreAbsence)) ?? [],
    stat,
    readText: async (path) => (await stat(path)).text(),
    open,
    remove: (path) => remove(path).catch(ignoreAbsence),
    lock: (name, ifAvailable = false) =>
      new Promise((granted, refused) => {
        const hold = (lock: Lock | null): unknown =>
          lock ? new Promise<void>((release) => granted(release)) : granted(undefined);
        navigator.locks.request(`${ROOT}/${name}`, { ifAvailable }, hold).catch(refused);
      }),
  };
}

function ignoreAbsence(error: unknown): undefined {
  if ((error as DOMException).name !== "NotFoundError") throw error;
}

let hasAskedToPersist = false;

/** Only a page can ask. Firefox asks the user in turn, so nothing waits for the answer. */
export function askToPersist(): void {
  if (!hasAskedToPersist) navigator.storage?.persist?.().catch(() => {});
  hasAskedToPersist = true;
}
