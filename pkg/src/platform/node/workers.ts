import type { TransferListItem } from "node:worker_threads";
import type { WorkerHandle, WorkerHandlers } from "../types.js";
import { crypto, events, threads, timers } from "./builtins.js";
import { refreshLocks } from "./locks.js";

export function startWorker(url: string, name: string, handlers: WorkerHandlers): WorkerHandle {
  const lockOwner = crypto.randomUUID();
  // The process's own flags, such as `--input-type`, are not for this script.
  const worker = new threads.Worker(new URL(url), {
    name,
    execArgv: [],
    workerData: { lockOwner },
  });
  const dropLocks = refreshLocks(lockOwner);
  worker.on("message", handlers.message).on("error", handlers.error).on("exit", dropLocks);
  worker.unref();
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer as TransferListItem[]),
    keepAlive: (isKept) => (isKept ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}

export function serve(handlers: WorkerHandlers): void {
  // The thread is the library's own, so this can hold for all its signals.
  events.setMaxListeners(0);
  threads.parentPort?.on("message", handlers.message);
  process.on("uncaughtException", handlers.error).on("unhandledRejection", handlers.error);
}

export function postToParent(message: unknown, transfer: Transferable[] = []): void {
  threads.parentPort?.postMessage(message, transfer as TransferListItem[]);
}

/** Node takes up to a thousand messages from one port in a row, so a port would starve the others. */
export const nextTask = (): Promise<void> => new Promise((resolve) => timers.setImmediate(resolve));
