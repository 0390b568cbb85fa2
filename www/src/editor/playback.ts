// A place in a transcript, and the recording that plays from there if it has one.

import { signal } from "@preact/signals";
import { playableCopy } from "../audio/playable";

export class Playback {
  readonly time = signal(0);
  readonly isPlaying = signal(false);
  readonly speed = signal(1);
  readonly state = signal<"no audio" | "ready" | "converting" | "unplayable">("no audio");
  /** Whether the transcript scrolls along. Scrolling by hand ends that, and a seek brings it back. */
  readonly isFollowed = signal(true);
  /** The number of seeks, each of which should bring the place into sight. */
  readonly seeks = signal(0);
  readonly #audio = new Audio();
  #loaded = new AbortController();
  #frame = 0;

  constructor() {
    const audio = this.#audio;
    // `timeupdate` comes four times a second, and would skip words.
    const tick = (): void => {
      cancelAnimationFrame(this.#frame);
      if (audio.readyState > 0) this.time.value = audio.currentTime;
      this.isPlaying.value = !audio.paused;
      if (!audio.paused) this.#frame = requestAnimationFrame(tick);
    };
    audio.onplay = audio.onpause = tick;
    audio.onloadedmetadata = () => (audio.currentTime = this.time.peek());
    this.speed.subscribe((speed) => (audio.defaultPlaybackRate = audio.playbackRate = speed));
  }

  /** Without a file, it lets go of the last one. The place stays. */
  load(file: File | undefined): void {
    this.#loaded.abort();
    this.#loaded = new AbortController();
    const { signal } = this.#loaded;
    const onError = (act: () => unknown): void =>
      this.#audio.addEventListener("error", act, { signal, once: true });
    this.#setSource(file);
    if (!file) return;
    onError(async () => {
      this.state.value = "converting";
      const wav = await playableCopy(file, signal).catch(() => undefined);
      if (signal.aborted) return;
      this.#setSource(wav);
      if (wav) onError(() => (this.state.value = "unplayable"));
      else this.state.value = "unplayable";
    });
  }

  #setSource(file: File | undefined): void {
    const audio = this.#audio;
    URL.revokeObjectURL(audio.src);
    if (file) audio.src = URL.createObjectURL(file);
    else audio.removeAttribute("src");
    audio.load();
    [this.state.value, this.isPlaying.value] = [file ? "ready" : "no audio", false];
  }

  play(): void {
    this.isFollowed.value = true;
    // A failure is reported by the `error` event.
    if (this.state.peek() === "ready") this.#audio.play().catch(() => {});
  }

  pause(): void {
    this.#audio.pause();
  }

  toggle(): void {
    if (this.#audio.paused) this.play();
    else this.pause();
  }

  seek(seconds: number): void {
    this.time.value = Math.max(0, seconds);
    if (this.#audio.readyState > 0) this.#audio.currentTime = this.time.peek();
    this.isFollowed.value = true;
    this.seeks.value++;
  }
}
