// The audio of one recording, stored beside its dictation a few seconds at a time.

import { pcm, SAMPLE_BYTES } from "../audio/wav";
import { writeOnce } from "../data/access";
import { DICTATION_RATE, LARGEST_KEPT_AUDIO } from "../data/audio";
import type { Spoken, Stretch } from "../data/database";
import type { Item } from "../data/item";
import { outline, PEAKS_A_SECOND, peaksOf } from "../transcribe/waveform";
import { Trouble } from "../ui/explain";
import { problem } from "../ui/problem";

/** A crash loses no more than this. */
const CHUNK_SAMPLES = 2 * DICTATION_RATE;
const STOPPED = "The text goes on, but its audio is no longer kept";

export class Take {
  readonly #item: Item<Spoken>;
  readonly #earlier: Stretch[];
  readonly #peaks: number[];
  /** Samples are numbered from the dictation's start. These are the take's first, and the next to store. */
  readonly #first: number;
  #next: number;
  #count = 0;
  #pieces: Blob[] = [];
  #writing = Promise.resolve();
  #hasFailed = false;

  /** `start` is the dictation's second at the first sample. */
  constructor(item: Item<Spoken>, start: number) {
    const { recorded = [], waveform, duration } = item.entry.value;
    [this.#item, this.#earlier] = [item, recorded];
    this.#peaks = peaksOf(waveform, duration, start);
    this.#first = this.#next = Math.round(start * DICTATION_RATE);
  }

  add(samples: Float32Array): void {
    if (this.#hasFailed) return;
    const at = Math.floor(((this.#first + this.#count) / DICTATION_RATE) * PEAKS_A_SECOND);
    this.#peaks[at] = Math.max(this.#peaks[at] ?? 0, ...samples.map(Math.abs));
    this.#pieces.push(pcm(samples));
    this.#count += samples.length;
    if (this.#first + this.#count - this.#next >= CHUNK_SAMPLES) this.flush();
  }

  /** A dictation is stored with its first line, so until then its audio waits. */
  flush(): Promise<void> {
    if (this.#item.lines.peek().length === 0 || this.#pieces.length === 0) return this.#writing;
    const [chunk, first, end] = [new Blob(this.#pieces), this.#next, this.#first + this.#count];
    [this.#pieces, this.#next] = [[], end];
    this.#writing = this.#writing.then(() => this.#store(chunk, first, end));
    return this.#writing;
  }

  /** The text matters more, so audio that finds no room is not retried. */
  async #store(chunk: Blob, first: number, end: number): Promise<void> {
    if (this.#hasFailed) return;
    try {
      if (SAMPLE_BYTES * end > LARGEST_KEPT_AUDIO) {
        throw new Trouble(STOPPED, "A dictation keeps four hours of it. Start a new one for more.");
      }
      await writeOnce(STOPPED, (db) => db.put("samples", chunk, [this.#item.id, first]));
    } catch (error) {
      [this.#hasFailed, problem.value] = [true, error];
      return;
    }
    const stretch = { start: this.#first / DICTATION_RATE, end: end / DICTATION_RATE };
    const duration = Math.max(this.#item.entry.peek().duration, stretch.end);
    const waveform = outline(this.#peaks, duration);
    this.#item.update({ recorded: [...this.#earlier, stretch], duration, waveform });
  }
}
