/**
 * Runs on the audio thread. It posts its mono input to the model's worker in chunks, and their levels
 * to the page. Controls pass through here, so that they keep their place among the chunks.
 */

import type { LiveCommand } from "../protocol.js";
import { CAPTURE_DELAY_MS, type Control, type Level, rootMeanSquare } from "./chunks.js";

const CHUNK_MS = 20;
const CHUNK = Math.round((sampleRate * CHUNK_MS) / 1000);
const NO_INPUT = new Float32Array(128);

class Capture extends AudioWorkletProcessor {
  #worker: MessagePort | undefined;
  #chunk = new Float32Array(CHUNK);
  #filled = 0;
  #count = 0;
  #begun = false;
  #isPaused = false;
  /** Each applies once this many chunks have been posted. */
  readonly #controls: { control: Control; at: number }[] = [];

  constructor() {
    super();
    this.port.onmessage = ({
      data,
    }: MessageEvent<Control | { worker: MessagePort; isPaused: boolean }>) => {
      if (typeof data !== "string") [this.#worker, this.#isPaused] = [data.worker, data.isPaused];
      else this.#controls.push({ control: data, at: this.#count + CAPTURE_DELAY_MS / CHUNK_MS });
    };
  }

  process([input]: Float32Array[][]): boolean {
    const channel = input?.[0];
    // Time starts with the source. After that, a source that gives nothing is silent.
    this.#begun ||= channel !== undefined;
    if (!this.#begun || !this.#worker) return true;
    for (const sample of channel ?? NO_INPUT) {
      this.#chunk[this.#filled++] = this.#isPaused ? 0 : sample;
      if (this.#filled === CHUNK) this.#post(this.#worker);
    }
    return true;
  }

  #post(worker: MessagePort): void {
    const [samples, rms] = [this.#chunk, rootMeanSquare(this.#chunk)];
    const command: LiveCommand = { type: "samples", pcm: { channels: [samples], sampleRate } };
    worker.postMessage(command, [samples.buffer]);
    this.port.postMessage({ rms, seconds: CHUNK / sampleRate } satisfies Level);
    [this.#chunk, this.#filled] = [new Float32Array(CHUNK), 0];
    this.#count++;
    while (this.#controls[0] && this.#controls[0].at <= this.#count) {
      const control = this.#controls.shift()?.control;
      if (control !== "flush") this.#isPaused = control === "pause";
      if (control !== "resume") worker.postMessage({ type: "flush" } satisfies LiveCommand);
    }
  }
}

registerProcessor("sotto-capture", Capture);
