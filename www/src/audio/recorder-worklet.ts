// On the audio thread: takes the microphone's samples to a lower rate, and posts them in pieces.

declare const sampleRate: number;
declare function registerProcessor(name: string, processor: unknown): void;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}

const PIECE_SAMPLES = 512;

/** Its input has been low-pass filtered, so it is enough to interpolate. */
class Recorder extends AudioWorkletProcessor {
  readonly #step: number;
  readonly #piece = new Float32Array(PIECE_SAMPLES);
  #length = 0;
  #previous = 0;
  /** How far the next output lies after the previous input, in input samples. */
  #position = 0;

  constructor({ processorOptions }: AudioWorkletNodeOptions) {
    super();
    this.#step = sampleRate / processorOptions.rate;
  }

  process(inputs: Float32Array[][]): boolean {
    for (const sample of inputs[0]?.[0] ?? []) {
      for (; this.#position < 1; this.#position += this.#step) {
        this.#piece[this.#length++] = this.#previous + this.#position * (sample - this.#previous);
        if (this.#length < PIECE_SAMPLES) continue;
        this.port.postMessage(this.#piece);
        this.#length = 0;
      }
      this.#position--;
      this.#previous = sample;
    }
    return true;
  }
}

registerProcessor("recorder", Recorder);

export {};
