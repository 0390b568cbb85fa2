// Runs in the page: the store's files as they are on disk.

async function* walk(folder, path) {
  for await (const [name, handle] of folder.entries()) {
    if (handle.kind === "file") yield { path: path + name, name, handle, folder };
    else yield* walk(handle, `${path}${name}/`);
  }
}

const entries = async () => Array.fromAsync(walk(await navigator.storage.getDirectory(), ""));

export const paths = async () => (await entries()).map(({ path }) => path).sort();

/** Of all the files together. */
export async function bytes() {
  const files = await entries();
  const sizes = await Promise.all(files.map(async ({ handle }) => (await handle.getFile()).size));
  return sizes.reduce((sum, size) => sum + size, 0);
}

export async function clear() {
  const root = await navigator.storage.getDirectory();
  for (const name of await Array.fromAsync(root.keys())) {
    // A worker that has just ended may still have a file open.
    const remove = (tries) =>
      root.removeEntry(name, { recursive: true }).catch(async (error) => {
        if (tries === 0) throw error;
        await new Promise((resolve) => setTimeout(resolve, 100));
        return remove(tries - 1);
      });
    await remove(50);
  }
}

const find = async (ending) => (await entries()).find(({ path }) => path.endsWith(ending));

export const read = async (ending) =>
  new Uint8Array(await (await (await find(ending)).handle.getFile()).arrayBuffer());

export async function hash(ending) {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", await read(ending))).join();
}

export async function write(path, bytes) {
  const names = path.split("/");
  let folder = await navigator.storage.getDirectory();
  for (const name of names.slice(0, -1)) {
    folder = await folder.getDirectoryHandle(name, { create: true });
  }
  const file = await (await folder.getFileHandle(names.at(-1), { create: true })).createWritable();
  await file.write(bytes);
  await file.close();
}

const flip = (where) => (bytes) => {
  bytes[Math.floor(where * (bytes.length - 1))] ^= 1;
  return bytes;
};
const DAMAGES = {
  "a bit at the start": flip(0.0001),
  "a bit in the middle": flip(0.6),
  "a bit at the end": flip(1),
  zeros: (bytes) => bytes.fill(0),
  "cut short": (bytes) => bytes.subarray(0, bytes.length >> 1),
  emptied: () => new Uint8Array(),
};

export async function damage(ending, how) {
  const { path, name, folder } = await find(ending);
  if (how === "removed") return folder.removeEntry(name);
  return write(path, DAMAGES[how](await read(ending)));
}
