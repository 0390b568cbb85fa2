/** Live audio on its way from a source to the worker. */

import type { Send } from "../bridge.js";
import { Deferred } from "../deferred.js";
import type { ListenOptions, Transcript } from "../speech/types.js";
import { type Control, type Level, rootMeanSquare } from "./chunks.js";

/** Backpressure: a source that can wait is paused while the worker is this far behind. */
const AHEAD_SECONDS = 5;
/** The same, for the chunks that it has ready when the run is stopped. */
const LAST_SECONDS = 60;

export class Feed {
  /** What ended the source, if it was an error. The run fails with it after the last words. */
  failure: { error: unknown } | undefined;
  /** The first cause of the end. */
  endedBy: Transcript["endedBy"];
  readonly #send: Send<"listen">;
  readonly #onLevel: ListenOptions["onLevel"];
  readonly #ended = new AbortController();
  #paused = false;
  #ahead = AHEAD_SECONDS;
  #worklet: MessagePort | undefined;
  #chunks = 0;
  #sent = 0;
  #taken = 0;
  #progress = new Deferred();

  constructor(send: Send<"listen">, over: AbortSignal, onLevel: ListenOptions["onLevel"]) {
    this.#send = send;
    this.#onLevel = onLevel;
    over.addEventListener("abort", () => this.end());
  }

  /** Aborted once no more audio is wanted. */
  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  /** Seconds of audio that wait for the worker. */
  get backlog(): number {
    return this.#sent - this.#taken;
  }

  /** Takes over `samples`. During a pause they count as silence, which keeps later times true. */
  push(samples: Float32Array<ArrayBuffer>, sampleRate: number): void {
    if (this.ended.aborted || samples.length === 0) return;
    if (this.#paused) samples.fill(0);
    const level = {
      rms: this.#onLevel ? rootMeanSquare(samples) : 0,
      seconds: samples.length / sampleRate,
    };
    this.#send({ type: "samples", pcm: { channels: [samples], sampleRate } }, [samples.buffer]);
    this.count(level);
  }

  /** Has a worklet send its chunks straight to the worker. */
  connect(worklet: MessagePort): void {
    const { port1, port2 } = new MessageChannel();
    worklet.postMessage({ worker: port1, isPaused: this.#paused }, [port1]);
    this.#send({ type: "connect", port: port2 }, [port2]);
    this.#worklet = worklet;
  }

  /** Records a chunk that has gone to the worker. */
  count({ rms, seconds }: Level): void {
    if (this.ended.aborted) return;
    this.#chunks++;
    this.#sent += seconds;
    this.#onLevel?.(rms, this.#sent);
  }

  /** Resolves when the worker is ready for more, or no more is wanted. */
  async room(): Promise<void> {
    while (this.backlog > this.#ahead && !this.ended.aborted) {
      this.#progress = new Deferred();
      await this.#progress.promise;
    }
  }

  /** Records that the worker has taken this much in all. */
  taken(seconds: number): void {
    this.#taken = seconds;
    this.#progress.resolve();
  }

  control(control: Control): void {
    if (control !== "flush") this.#paused = control === "pause";
    if (this.#worklet) this.#worklet.postMessage(control);
    else if (control !== "resume") this.#send({ type: "flush" });
  }

  /** Ends after the chunks that were just handed to the source, which arrive in microtasks. */
  drain(): void {
    this.#ahead = LAST_SECONDS;
    setTimeout(() => this.end());
  }

  end(cause: NonNullable<Transcript["endedBy"]> = "stop"): void {
    this.endedBy ??= cause;
    this.#send({ type: "end", chunks: this.#chunks });
    this.#ended.abort();
    this.#progress.resolve();
  }

  fail(error: unknown): void {
    if (this.ended.aborted) return;
    this.failure = { error };
    this.end("source");
  }
}
