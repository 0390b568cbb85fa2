/** Runs on the audio thread, and posts its mono input in chunks. */

const CHUNK = Math.round(sampleRate / 50);
const NO_INPUT = new Float32Array(128);

class Capture extends AudioWorkletProcessor {
  #chunk = new Float32Array(CHUNK);
  #filled = 0;
  #begun = false;

  process([input]: Float32Array[][]): boolean {
    const channel = input?.[0];
    // Time starts with the source. After that, a source that gives nothing is silent.
    this.#begun ||= channel !== undefined;
    if (!this.#begun) return true;
    for (const sample of channel ?? NO_INPUT) {
      this.#chunk[this.#filled++] = sample;
      if (this.#filled === CHUNK) {
        this.port.postMessage(this.#chunk, [this.#chunk.buffer]);
        this.#chunk = new Float32Array(CHUNK);
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("sotto-capture", Capture);
