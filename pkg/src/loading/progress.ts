/** What a load tells its page. Within a phase, the figures never go back. */

import type { LoadProgress } from "../model.js";

const INTERVAL_MS = 50;
/** The parts that preparing is counted in, and those of them that a conversion takes. */
const PREPARING = { parts: 1000, converting: 800 };

export type Report = (phase: LoadProgress["phase"], loaded: number, total: number) => void;

export class Progress {
  #tell: ((progress: LoadProgress) => void) | undefined;
  #last = { phase: "", loaded: 0, time: 0, isComplete: false };
  #converted = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(tell: (progress: LoadProgress) => void) {
    this.#tell = tell;
  }

  readonly downloading = (loaded: number, total: number): void =>
    this.#report("download", loaded, total);

  readonly converting: Report = (phase, done, total) => {
    this.#converted = PREPARING.converting;
    this.#report(phase, Math.floor((this.#converted * done) / total), PREPARING.parts);
  };

  readonly loading: Report = (phase, done, total) => {
    if (phase !== "prepare") return this.#report(phase, done, total);
    const share = Math.floor(((PREPARING.parts - this.#converted) * done) / total);
    this.#report(phase, this.#converted + share, PREPARING.parts);
  };

  /** A load after a device has failed has nobody to tell. */
  end(): void {
    this.#tell = undefined;
  }

  /** Passes on the start and the end of each phase, and a few reports a second between them. */
  #report(phase: LoadProgress["phase"], reached: number, total: number): void {
    const last = this.#last;
    const loaded = phase === last.phase ? Math.min(Math.max(reached, last.loaded), total) : reached;
    const now = { phase, loaded, time: performance.now(), isComplete: loaded === total };
    const isNews = phase !== last.phase || (now.isComplete && !last.isComplete);
    const tell = (): void => {
      this.#last = now;
      this.#tell?.({ phase, loaded, total });
    };
    clearTimeout(this.#timer);
    if (isNews || now.time - last.time >= INTERVAL_MS) tell();
    // A download that stalls still shows the byte that it has reached.
    else if (loaded > last.loaded) this.#timer = setTimeout(tell, INTERVAL_MS);
  }
}
