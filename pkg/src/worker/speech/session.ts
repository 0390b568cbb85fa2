/** Drives one Rust job: audio goes in while the model works on what came before. */

import type { Host, Job } from "../../../wasm/cpu/cpu.js";
import type { Pcm, Span } from "../../media/types.js";
import type { SpeechEvent, SpeechReply, SpeechSettings } from "../../protocol.js";
import type { Engine } from "../engine.js";
import type { Ticket } from "../scheduler.js";

/** While the model is busy, audio is taken in for the windows under way, and this much more. */
const SPARE_SECONDS = 40;
const WINDOW_SECONDS = 30;
/** Each turn that it gives up costs a slice of the model's work, so a file takes this much at once. */
const SECONDS_A_TURN = 4;
/** The windows that all recordings together transcribe at once. More gain the CPU little, for 15 MB each. */
const WINDOWS = { cpu: 3, webgpu: 16 };

interface Caller {
  reply(reply: SpeechReply): void;
  readonly commands: { close(): void };
}

export class Session {
  readonly #engine: Engine;
  readonly #ticket: Ticket;
  readonly #caller: Caller;
  readonly #job: Job;
  readonly #stopped = new AbortController();
  /** One for each window that is under way. They never reject. */
  readonly #steps = new Set<Promise<void>>();
  /** One of the steps has no batch slot yet, and so no window. */
  #isWaiting = false;
  /** Only the first window waits for a batch to fill. */
  #hasBegun = false;
  #pushes = 0;
  /** Seconds of audio that are still to be passed over. */
  #toSkip: number;
  /** Seconds that were passed over. The job's times are behind the source's by this much. */
  #skipped = 0;

  constructor(
    engine: Engine,
    ticket: Ticket,
    settings: SpeechSettings,
    caller: Caller,
    startSeconds = 0,
  ) {
    this.#toSkip = startSeconds;
    this.#engine = engine;
    this.#ticket = { ...ticket, signal: this.#stopped.signal };
    this.#caller = caller;
    this.#job = engine.model.startJob(ticket.lane === "live", settings);
    if (ticket.signal.aborted) this.#stopped.abort();
    ticket.signal.addEventListener("abort", () => this.#stopped.abort());
    ticket.timing.start();
    caller.reply({ type: "started", language: this.#job.language() });
  }

  /** All the audio that has come in. */
  get seconds(): number {
    return this.#skipped + this.#job.seconds();
  }

  /** Adds audio a second at a time, waiting for the model where it must. */
  async push({ channels, sampleRate }: Pcm): Promise<void> {
    const [rate, length] = [Math.round(sampleRate), channels[0]?.length ?? 0];
    const { lane, signal } = this.#ticket;
    for (let at = 0; at < length; at += rate) {
      while (this.#steps.size > 0 && this.#isFull) await Promise.race(this.#steps);
      const isTurnOver = lane === "live" ? at > 0 : this.#pushes++ % SECONDS_A_TURN === 0;
      if (isTurnOver) await this.#engine.scheduler.pause(lane);
      signal.throwIfAborted();
      const end = Math.min(at + rate, length);
      const from = at + this.#skip(end - at, rate);
      const count = end - from;
      if (count === 0) continue;
      const planes = new Float32Array(count * channels.length);
      for (const [index, channel] of channels.entries()) {
        planes.set(channel.subarray(from, end), index * count);
      }
      this.#job.push(planes, channels.length, rate);
      this.#advance();
    }
  }

  flush(): void {
    this.#job.flush();
    this.#advance();
  }

  /** Transcribes everything that is left. */
  async finish(): Promise<void> {
    this.flush();
    await this.#idle();
    this.#ticket.signal.throwIfAborted();
  }

  async close(): Promise<void> {
    this.#stopped.abort();
    await this.#idle();
    this.#job.free();
  }

  /** Gives how many of the next `frames` lie before the start. */
  #skip(frames: number, rate: number): number {
    const count = Math.min(frames, Math.round(this.#toSkip * rate));
    this.#toSkip = count < frames ? 0 : Math.max(0, this.#toSkip - count / rate);
    this.#skipped += count / rate;
    if (count > 0) this.#caller.reply({ type: "progress", seconds: this.#skipped });
    return count;
  }

  /** The most windows to transcribe at once. */
  get #windows(): number {
    if (this.#ticket.lane === "live") return 1;
    const { scheduler, info } = this.#engine;
    const all = Math.min(WINDOWS[info.device], scheduler.maxBatch);
    return Math.ceil(all / scheduler.calls("ordinary"));
  }

  get #isFull(): boolean {
    return this.#job.heldSeconds() > SPARE_SECONDS + WINDOW_SECONDS * this.#windows;
  }

  async #idle(): Promise<void> {
    while (this.#steps.size > 0) await Promise.all(this.#steps);
  }

  #advance(): void {
    for (const event of this.#job.takeEvents() as SpeechEvent[]) {
      this.#caller.reply(delayed(event, this.#skipped));
    }
    const isBusy = this.#isWaiting || this.#steps.size >= this.#windows;
    if (isBusy || this.#ticket.signal.aborted || !this.#job.hasWork()) return;
    this.#isWaiting = true;
    const step: Promise<void> = this.#engine.scheduler
      .run(this.#ticket, (host) => this.#transcribe(host), this.#hasBegun)
      .catch((error: unknown) => {
        this.#stopped.abort(error);
        // A live source may be idle, and waiting for the text.
        if (this.#ticket.lane === "live") this.#caller.commands.close();
      })
      .then(() => {
        this.#steps.delete(step);
        this.#advance();
      });
    this.#steps.add(step);
    this.#hasBegun = true;
  }

  async #transcribe(host: Host): Promise<void> {
    const window = this.#job.request();
    this.#isWaiting = false;
    this.#advance();
    if (window) await this.#job.transcribe(window, host);
  }
}

/** A recording's event, with its times `seconds` later. */
function delayed(event: SpeechEvent, seconds: number): SpeechEvent {
  const spans: Span[] = [];
  if (event.type === "progress") event.seconds += seconds;
  if (event.type === "gap") spans.push(event.gap);
  if (event.type === "segment") spans.push(event.segment, ...(event.segment.words ?? []));
  for (const span of spans) [span.start, span.end] = [span.start + seconds, span.end + seconds];
  return event;
}
