/** Drives one Rust job: audio goes in while the model works on what came before. */

import type { Job } from "../../../wasm/cpu/cpu.js";
import { Deferred } from "../../deferred.js";
import type { Pcm } from "../../media/types.js";
import type { SpeechEvent, SpeechReply, SpeechSettings } from "../../protocol.js";
import type { Lane } from "../scheduler.js";
import type { Timing } from "../tally.js";
import type { SpeechEngine } from "./engine.js";

/** While the model is busy, no more audio than this is taken in. */
const HELD_SECONDS = 40;

interface Caller {
  reply(reply: SpeechReply): void;
  readonly cancelled: AbortSignal;
  readonly commands: { close(): void };
}

export class Session {
  readonly #engine: SpeechEngine;
  readonly #lane: Lane;
  readonly #caller: Caller;
  readonly #job: Job;
  readonly #timing: Timing;
  /** The steps under way, until there is no work. It never rejects. */
  #working: Promise<void> | undefined;
  #stepped = new Deferred();
  #isClosed = false;
  #failure: { error: unknown } | undefined;

  constructor(engine: SpeechEngine, lane: Lane, settings: SpeechSettings, caller: Caller) {
    this.#engine = engine;
    this.#lane = lane;
    this.#caller = caller;
    this.#job = engine.model.start(lane === "live", settings);
    this.#timing = engine.tally.begin();
    caller.reply({ type: "started", language: this.#job.language() });
  }

  /** All the audio that has come in. */
  get seconds(): number {
    return this.#job.seconds();
  }

  /** Adds audio a second at a time, waiting for the model where it must. */
  async push({ channels, sampleRate }: Pcm): Promise<void> {
    const [rate, length] = [Math.round(sampleRate), channels[0]?.length ?? 0];
    for (let at = 0; at < length; at += rate) {
      while (this.#working && this.#job.heldSeconds() > HELD_SECONDS) await this.#stepped.promise;
      if (at > 0 || this.#lane === "recorded") await this.#engine.scheduler.turn(this.#lane);
      this.#check();
      const count = Math.min(rate, length - at);
      const planes = new Float32Array(count * channels.length);
      for (const [index, channel] of channels.entries()) {
        planes.set(channel.subarray(at, at + count), index * count);
      }
      this.#job.push(planes, channels.length, rate);
      this.#advance();
    }
  }

  flush(): void {
    this.#job.flush();
    this.#advance();
  }

  /** Hears everything that is left. */
  async finish(): Promise<void> {
    this.flush();
    await this.#working;
    this.#check();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#working;
    this.#job.free();
  }

  get #isStopped(): boolean {
    return this.#isClosed || this.#failure !== undefined || this.#caller.cancelled.aborted;
  }

  #check(): void {
    if (this.#failure) throw this.#failure.error;
    this.#caller.cancelled.throwIfAborted();
  }

  #advance(): void {
    for (const event of this.#job.takeEvents() as SpeechEvent[]) this.#caller.reply(event);
    if (!this.#working && !this.#isStopped && this.#job.hasWork()) this.#working = this.#work();
  }

  async #work(): Promise<void> {
    const { scheduler } = this.#engine;
    do {
      const queued = performance.now();
      await scheduler
        .run(this.#lane, () => this.#step(queued))
        .catch((error: unknown) => {
          this.#failure = { error };
          // A live source may be idle, and waiting for the text.
          if (this.#lane === "live") this.#caller.commands.close();
        });
      this.#advance();
      this.#stepped.resolve();
      this.#stepped = new Deferred();
    } while (!this.#isStopped && this.#job.hasWork());
    this.#working = undefined;
  }

  async #step(queued: number): Promise<void> {
    const [{ scheduler }, start] = [this.#engine, performance.now()];
    this.#timing.queueMs += start - queued;
    // Audio that has already arrived belongs in this step.
    await scheduler.yield();
    if (this.#isStopped) return;
    const isStopped = (): boolean => this.#isStopped;
    await this.#job.step({
      turn: () => scheduler.turn(this.#lane),
      get cancelled() {
        return isStopped();
      },
    });
    this.#timing.computeMs += performance.now() - start;
  }
}
