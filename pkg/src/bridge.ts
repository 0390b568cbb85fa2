/** The page's end of a model's worker. */

import { missingAsset, SottoError } from "./errors.js";
import * as platform from "./platform/index.js";
import type { WorkerHandle, WorkerHandlers } from "./platform/types.js";
import type { Calls, Cancel, Failure, Join, Kind, Moved, StartHelperWorker } from "./protocol.js";

/** How long a helper worker may take to start. */
const START_SECONDS = 10;

export interface Handlers<K extends Kind> {
  reply(reply: Calls[K]["reply"]): void;
  fail(error: unknown): void;
  /** Aborting it ends the call, and no handler is called after that. */
  over: AbortSignal;
}

export type Send<K extends Kind> = (command: Calls[K]["command"], moved?: Transferable[]) => void;

type Done<K extends Kind> = Extract<Calls[K]["reply"], { type: "done" }>;

export class Bridge {
  onMoved: ((moved: Moved) => void) | undefined;
  readonly #url: string;
  readonly #worker: WorkerHandle;
  readonly #closed = new AbortController();
  #openCalls = 0;

  constructor(url: string) {
    this.#url = url;
    platform.allowManyListeners(this.closed);
    this.#worker = this.#start("sotto", {
      message: (data: Failure | Moved | StartHelperWorker) => {
        if (data.type === "moved") this.onMoved?.(data);
        else if (data.type === "startHelperWorker") this.#startHelperWorker(data);
        else this.close(toError(data));
      },
      // Once it runs, the worker handles its own errors and reports those that it cannot survive.
      error: (cause) => this.close(missingAsset(url, cause)),
    });
  }

  /** Aborted, with the error that calls now get, once the worker is gone. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  close(reason: unknown): void {
    this.#closed.abort(reason);
  }

  /** Opens a call. It throws if the worker is gone. */
  open<K extends Kind>(
    request: Calls[K]["request"] & { type: K },
    { reply, fail, over }: Handlers<K>,
    moved: Transferable[] = [],
  ): Send<K> {
    this.closed.throwIfAborted();
    const { port1: port, port2 } = new MessageChannel();
    this.#worker.post({ ...request, port: port2 }, [port2, ...moved]);
    // A script whose models are idle is done.
    this.#worker.keepAlive(++this.#openCalls > 0);
    port.onmessage = ({ data }: MessageEvent<Calls[K]["reply"] | Failure>) =>
      data.type === "failed" ? fail(toError(data)) : reply(data);
    this.closed.addEventListener("abort", () => fail(this.closed.reason), { signal: over });
    over.addEventListener("abort", () => {
      this.#worker.keepAlive(--this.#openCalls > 0);
      port.onmessage = null;
      port.postMessage({ type: "cancel" } satisfies Cancel);
      port.close();
    });
    return (command, transfer = []) => port.postMessage(command, transfer);
  }

  /** Makes a call that takes no commands, and waits for its last reply. */
  async ask<K extends Kind>(
    request: Calls[K]["request"] & { type: K },
    onReply?: (reply: Calls[K]["reply"]) => void,
    signal?: AbortSignal,
  ): Promise<Done<K>> {
    signal?.throwIfAborted();
    platform.allowManyListeners(signal);
    const over = new AbortController();
    return new Promise<Done<K>>((resolve, fail) => {
      const reply = (reply: Calls[K]["reply"]): void =>
        reply.type === "done" ? resolve(reply as Done<K>) : onReply?.(reply);
      signal?.addEventListener("abort", () => fail(signal.reason), { signal: over.signal });
      this.open<K>(request, { reply, fail, over: over.signal });
    }).finally(() => over.abort());
  }

  #start(name: string, handlers: WorkerHandlers): WorkerHandle {
    const worker = platform.startWorker(this.#url, name, handlers);
    this.closed.addEventListener("abort", () => worker.terminate());
    return worker;
  }

  /**
   * The model's worker must have no children. Chromium can miss that a child has ended, and then
   * never ends the terminated parent or frees its memory.
   */
  #startHelperWorker({ name, requests, replies }: StartHelperWorker): void {
    if (this.closed.aborted) return;
    const message = `The worker "${name}" could not run.`;
    const failure: Failure = { type: "failed", code: "internal", message };
    const relay = (reply: unknown): void => {
      clearInterval(clock);
      replies.postMessage(reply);
    };
    // No worker starts while the page is blocked, as by `alert`, so that counts as one second.
    let seconds = 0;
    const clock = setInterval(() => ++seconds === START_SECONDS && relay(failure), 1000);
    const worker = this.#start(name, { message: relay, error: () => relay(failure) });
    worker.post({ type: "join", port: requests } satisfies Join, [requests]);
    replies.onmessage = () => worker.terminate();
    // In Node, a port that is listened to would keep the process alive.
    (replies as { unref?(): void }).unref?.();
    this.closed.addEventListener("abort", () => {
      clearInterval(clock);
      replies.close();
    });
  }
}

function toError({ code, message }: Failure): SottoError {
  return new SottoError(code, message);
}
