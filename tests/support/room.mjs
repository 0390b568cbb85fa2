// Runs in the page: a room whose microphone picks up all that is played in it.

const RATE = 16_000;
const CHUNK = RATE / 50;

export class Room {
  #sounds = new Set();

  /** Resolves when the microphone has taken the last sample, or `signal` has ended the sound. */
  play(samples, gain, signal) {
    return new Promise((resolve) => {
      const sound = { samples, gain, end: () => resolve(this.#sounds.delete(sound)) };
      this.#sounds.add(sound);
      signal?.addEventListener("abort", sound.end);
    });
  }

  /** It never runs faster than speech, and slows down with the page. */
  async *microphone() {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, (1000 * CHUNK) / RATE));
      const chunk = new Float32Array(CHUNK);
      for (const sound of this.#sounds) {
        for (const [at, sample] of sound.samples.subarray(0, CHUNK).entries()) {
          chunk[at] += sound.gain * sample;
        }
        sound.samples = sound.samples.subarray(CHUNK);
        if (sound.samples.length === 0) sound.end();
      }
      yield chunk;
    }
  }
}

/** A chat model with one reply, so that its sound can be made beforehand. */
export const reciting = (text) => ({
  contextLength: 1000,
  countTokens: async (messages) => messages.length,
  async *generate() {
    yield text;
  },
});

/** Without the silence at either end, so that a test knows when the sound begins and ends. */
export function trimmed(samples) {
  const isSound = (sample) => Math.abs(sample) > 0.01;
  return samples.subarray(samples.findIndex(isSound), samples.findLastIndex(isSound));
}
