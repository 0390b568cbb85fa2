/**
 * Locks among processes, as files. A contender adds a file of its own, and has the lock if it then
 * sees no other. Node has no `flock`, so a file counts only while its owner shows signs of life.
 */

import { crypto, fs, os, path, threads, timers } from "./builtins.js";

const REFRESH_MS = 2000;
/** For an owner on another host, or one whose process id has been reused. */
const STALE_MS = 30_000;

export function cacheFolder(): string {
  const { SOTTO_CACHE, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const caches = XDG_CACHE_HOME || LOCALAPPDATA || path.join(os.homedir(), ".cache");
  return path.resolve(SOTTO_CACHE || path.join(caches, "sotto"));
}

const short = (text: string): string =>
  crypto.createHash("sha256").update(text).digest("hex").slice(0, 16);

/** A file is named LOCK.HOST.PID.OWNER.RANDOM. */
function lockFiles(part: number, value: string): string[] {
  const folder = path.join(cacheFolder(), "locks");
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  return names
    .filter((name) => name.split(".")[part] === value)
    .map((name) => path.join(folder, name));
}

function isAlive(file: string): boolean {
  const [, host, pid] = path.basename(file).split(".");
  try {
    if (host === short(os.hostname())) process.kill(Number(pid), 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ESRCH") return false;
  }
  return Date.now() - (fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < STALE_MS;
}

/**
 * Keeps the locks of `owner` fresh, and gives what drops them. A worker's starter does this, since
 * a conversion blocks the worker, and an abort ends it.
 */
export function refreshLocks(owner: string): () => void {
  const each = (act: (file: string) => void): void => {
    try {
      lockFiles(3, owner).forEach((file) => void act(file));
    } catch {
      // It was released meanwhile.
    }
  };
  const touch = (file: string): void => fs.utimesSync(file, new Date(), new Date());
  const timer = timers.setInterval(each, REFRESH_MS, touch).unref();
  return () => {
    timers.clearInterval(timer);
    each((file) => fs.rmSync(file, { force: true }));
  };
}

export async function lock(name: string, ifAvailable = false): Promise<(() => void) | undefined> {
  const [key, owner] = [short(name), threads.workerData?.lockOwner ?? crypto.randomUUID()];
  const parts = [key, short(os.hostname()), process.pid, owner, crypto.randomUUID()];
  const own = path.join(cacheFolder(), "locks", parts.join("."));
  const remove = (): void => fs.rmSync(own, { force: true });
  for (;;) {
    try {
      fs.mkdirSync(path.dirname(own), { recursive: true });
      fs.writeFileSync(own, "");
    } catch {
      // A store that cannot be written, as in a container's image, can still be read.
      return () => {};
    }
    const others = lockFiles(0, key).filter((file) => file !== own);
    for (const file of others) if (!isAlive(file)) fs.rmSync(file, { force: true });
    if (!others.some((file) => fs.existsSync(file))) {
      return threads.workerData?.lockOwner ? remove : refreshLocks(owner);
    }
    remove();
    if (ifAvailable) return undefined;
    await new Promise((resolve) => setTimeout(resolve, 20 + 80 * Math.random()));
  }
}
