/** Captures a session's audio apart from the model, so that words said while it loads are kept. */

import { CAPTURE_DELAY_MS } from "../capture/chunks.js";
import { Feed } from "../capture/feed.js";
import { openMicrophone } from "../capture/microphone.js";
import { capture, fetchWorklet, type Worklet } from "../capture/stream.js";
import { Deferred } from "../deferred.js";
import type { LiveCommand } from "../protocol.js";
import { Queue } from "../queue.js";

/** How long the end waits for chunks that the worklet has sent before it. */
const LAST_CHUNKS_MS = 2000;

let worklet: Promise<Worklet> | undefined;

export function prepareRecording(): Promise<Worklet> {
  worklet ??= fetchWorklet(new AbortController().signal).catch((error: unknown) => {
    worklet = undefined;
    throw error;
  }) as Promise<Worklet>;
  return worklet;
}

export class Recording {
  readonly #chunks = new Queue<Float32Array>();
  readonly #sampleRate = new Deferred<number | undefined>();
  readonly #feed: Feed;
  #isCapturing = false;
  #received = 0;
  #expected = Infinity;

  /** `over` ends it, and drops what has not been read. */
  constructor(over: AbortSignal, onLevel: (rms: number) => void) {
    this.#feed = new Feed((command) => this.#take(command), over, onLevel);
    over.addEventListener("abort", () => {
      this.#chunks.discard();
      this.#close();
    });
  }

  /** Aborted once capture has ended. */
  get ended(): AbortSignal {
    return this.#feed.ended;
  }

  get endedBy(): Feed["endedBy"] {
    return this.#feed.endedBy;
  }

  /** Known from the first chunk. `undefined` if there was none. */
  get sampleRate(): Promise<number | undefined> {
    return this.#sampleRate.promise;
  }

  /** Captures `track`, or else the microphone. It resolves to false if it was stopped first. */
  async open(track: MediaStreamTrack | undefined): Promise<boolean> {
    const script = await prepareRecording();
    if (this.ended.aborted) return false;
    const stream = track ? new MediaStream([track]) : openMicrophone(undefined, this.ended);
    // A prompt for permission may never be answered.
    const stopped = new Promise((resolve) => this.ended.addEventListener("abort", resolve));
    await Promise.race([capture(stream, script, this.#feed), stopped]);
    this.#isCapturing = !this.ended.aborted;
    return this.#isCapturing;
  }

  stop(): void {
    this.#feed.endedBy ??= "stop";
    if (this.#isCapturing) setTimeout(() => this.#feed.end(), CAPTURE_DELAY_MS);
    else this.#feed.end();
  }

  async *read(sampleRate: number): AsyncGenerator<Float32Array> {
    let seconds = 0;
    for await (const chunk of this.#chunks) {
      seconds += chunk.length / sampleRate;
      this.#feed.taken(seconds);
      yield chunk;
    }
    if (this.#feed.failure) throw this.#feed.failure.error;
  }

  /** Stands where a model's worker would. */
  #take(command: LiveCommand): void {
    if (command.type === "connect") {
      command.port.onmessage = ({ data }) => this.#take(data);
      this.ended.addEventListener("abort", () =>
        setTimeout(() => {
          command.port.close();
          this.#close();
        }, LAST_CHUNKS_MS),
      );
    } else if (command.type === "samples") {
      this.#received++;
      this.#sampleRate.resolve(command.pcm.sampleRate);
      this.#chunks.push(command.pcm.channels[0] as Float32Array);
    } else if (command.type === "end") this.#expected = command.chunks;
    if (this.#received >= this.#expected) this.#close();
  }

  #close(): void {
    this.#chunks.close();
    this.#sampleRate.resolve(undefined);
  }
}
