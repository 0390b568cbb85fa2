import type { WorkerHandle, WorkerHandlers } from "../types.js";

export function startWorker(url: string, name: string, handlers: WorkerHandlers): WorkerHandle {
  let isEnded = false;
  let worker: Worker | undefined;
  const waiting: [unknown, Transferable[]][] = [];
  function start(script: string): void {
    if (isEnded) return;
    worker = new Worker(script, { type: "module", name });
    worker.onmessage = ({ data }) => handlers.message(data);
    worker.onerror = (event) => {
      event.preventDefault();
      handlers.error(event);
    };
    for (const [message, transfer] of waiting.splice(0)) worker.postMessage(message, transfer);
  }
  if (new URL(url).origin === location.origin) start(url);
  else localCopy(url).then(start).catch(handlers.error);
  return {
    post: (message, transfer = []) =>
      worker ? worker.postMessage(message, transfer) : waiting.push([message, transfer]),
    keepAlive() {},
    terminate() {
      isEnded = true;
      worker?.terminate();
    },
  };
}

const copies = new Map<string, string>();

/**
 * A worker's own script must come from the page's origin. It could import one from another, but on
 * an isolated page WebKit wants a `Cross-Origin-Embedder-Policy` with that, which CDNs do not send.
 */
async function localCopy(url: string): Promise<string> {
  const known = copies.get(url);
  if (known) return known;
  const response = await fetch(url);
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  const copy = URL.createObjectURL(new Blob([await response.text()], { type: "text/javascript" }));
  copies.set(url, copy);
  return copy;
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
