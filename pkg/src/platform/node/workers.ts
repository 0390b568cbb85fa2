import type { TransferListItem } from "node:worker_threads";
import type { WorkerHandle, WorkerHandlers } from "../types.js";
import { crypto, events, threads, timers } from "./builtins.js";
import { END, ENDED, endWorker, RUNNING, USES_DAWN } from "./dawn.js";
import { refreshLocks } from "./locks.js";

/** How long the process's exit waits for a worker's GPU to finish. */
const EXIT_MS = 5000;

/** For each running worker, what ends it in a way that Dawn survives, and waits for that. */
const atExit = new Set<() => void>();

function endAll(): void {
  for (const end of atExit) end();
}

export function startWorker(url: string, name: string, handlers: WorkerHandlers): WorkerHandle {
  const [lockOwner, life] = [crypto.randomUUID(), new Int32Array(new SharedArrayBuffer(4))];
  // The process's own flags, such as `--input-type`, are not for this script.
  const worker = new threads.Worker(new URL(url), {
    name,
    execArgv: [],
    workerData: { lockOwner, life },
  });
  const dropLocks = refreshLocks(lockOwner);
  worker.on("message", handlers.message).on("error", handlers.error).on("exit", dropLocks);
  worker.unref();

  const usesDawn = (): boolean => Atomics.compareExchange(life, 0, RUNNING, ENDED) === USES_DAWN;
  const end = (): void => {
    if (usesDawn()) worker.postMessage(END);
    Atomics.wait(life, 0, USES_DAWN, EXIT_MS);
  };
  if (atExit.size === 0) process.on("exit", endAll);
  atExit.add(end);
  worker.on("exit", () => {
    atExit.delete(end);
    if (atExit.size === 0) process.off("exit", endAll);
  });
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer as TransferListItem[]),
    keepAlive: (isKept) => (isKept ? worker.ref() : worker.unref()),
    terminate: () => void (usesDawn() ? worker.postMessage(END) : worker.terminate()),
  };
}

export function serve(handlers: WorkerHandlers): void {
  // The thread is the library's own, so this can hold for all its signals.
  events.setMaxListeners(0);
  threads.parentPort?.on("message", (data) =>
    data === END ? endWorker() : handlers.message(data),
  );
  process.on("uncaughtException", handlers.error).on("unhandledRejection", handlers.error);
}

export function postToParent(message: unknown, transfer: Transferable[] = []): void {
  threads.parentPort?.postMessage(message, transfer as TransferListItem[]);
}

/** Node takes up to a thousand messages from one port in a row, so a port would starve the others. */
export const nextTask = (): Promise<void> => new Promise((resolve) => timers.setImmediate(resolve));
