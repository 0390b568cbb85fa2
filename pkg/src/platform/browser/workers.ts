import type { WorkerHandle, WorkerHandlers } from "../types.js";

export function startWorker(url: string, name: string, handlers: WorkerHandlers): WorkerHandle {
  // A worker's own script must come from the page's origin, though it may import from another.
  const starter = new Blob([`import ${JSON.stringify(url)};`], { type: "text/javascript" });
  const script = new URL(url).origin === location.origin ? url : URL.createObjectURL(starter);
  const worker = new Worker(script, { type: "module", name });
  worker.onmessage = ({ data }) => handlers.message(data);
  worker.onerror = (event) => {
    event.preventDefault();
    handlers.error(event);
  };
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    keepAlive() {},
    terminate() {
      worker.terminate();
      URL.revokeObjectURL(script);
    },
  };
}

export function serve(handlers: WorkerHandlers): void {
  const report = (event: Event, error: unknown): void => {
    event.preventDefault();
    handlers.error(error);
  };
  self.onmessage = ({ data }) => handlers.message(data);
  self.addEventListener("error", (event) => report(event, event.error));
  self.addEventListener("unhandledrejection", (event) => report(event, event.reason));
}

export function postToParent(message: unknown, transfer: Transferable[] = []): void {
  self.postMessage(message, { transfer });
}

let channel: MessageChannel | undefined;
const waiting: (() => void)[] = [];

/** A timer would add 4 ms. */
export function nextTask(): Promise<void> {
  channel ??= new MessageChannel();
  channel.port1.onmessage ??= () => waiting.shift()?.();
  channel.port2.postMessage(null);
  return new Promise((resolve) => waiting.push(resolve));
}
