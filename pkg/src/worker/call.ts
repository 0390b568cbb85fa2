import type { Calls, Cancel, Kind } from "../protocol.js";
import { Queue } from "../queue.js";
import { toFailure } from "./failures.js";

/** The worker's end of one call. */
export class Call<K extends Kind> {
  /** What the page sends. It ends when the call is cancelled. */
  readonly commands = new Queue<Calls[K]["command"]>();
  readonly #port: MessagePort;
  readonly #cancelled = new AbortController();

  /** Does a call's work, and tells the page if it fails. */
  static async serve<K extends Kind>(
    port: MessagePort,
    work: (call: Call<K>) => Promise<void>,
  ): Promise<void> {
    try {
      await work(new Call(port));
    } catch (error) {
      // After a trap, the module's memory cannot be trusted.
      if (error instanceof WebAssembly.RuntimeError) throw error;
      port.postMessage(toFailure(error));
    }
    port.close();
  }

  constructor(port: MessagePort) {
    this.#port = port;
    port.onmessage = ({ data }: MessageEvent<Calls[K]["command"] | Cancel>) => {
      if (data.type !== "cancel") return this.commands.push(data);
      this.commands.discard();
      this.#cancelled.abort();
    };
  }

  get cancelled(): AbortSignal {
    return this.#cancelled.signal;
  }

  reply(reply: Calls[K]["reply"], moved: Transferable[] = []): void {
    this.#port.postMessage(reply, moved);
  }
}
