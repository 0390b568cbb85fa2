/** The state of one `useDictation`, outside React. */

import type { Listening, ListenOptions, SottoError, Transcriber, Update } from "../index.js";
import { following } from "../speech/transcript.js";
import type { Hold } from "./shared-model.js";

export interface DictationState {
  finalText: string;
  interimText: string;
  phase: Take["phase"] | undefined;
  error: SottoError | undefined;
}

/** From one `start` to its last word. The next may begin before that has come. */
interface Take {
  phase: "starting" | "listening" | "stopping";
  readonly cancel: AbortController;
  readonly utterances: Map<number, Update>;
  /** Updates with lower ids were cleared by `reset`. */
  firstId: number;
  lastId: number;
  listening?: Listening;
  isDone?: true;
}

export const EMPTY: DictationState = {
  finalText: "",
  interimText: "",
  phase: undefined,
  error: undefined,
};

export class DictationStore {
  #state = EMPTY;
  #takes: Take[] = [];
  /** The text of the takes that are done. */
  #kept = "";
  #onChange: (() => void) | undefined;

  readonly snapshot = (): DictationState => this.#state;

  /** Its one subscriber is the component, so the microphone closes when that leaves. */
  readonly subscribe = (onChange: () => void): (() => void) => {
    this.#onChange = onChange;
    return () => {
      this.#onChange = undefined;
      for (const take of this.#takes) this.#end(take);
    };
  };

  async start(
    hold: () => Hold<Transcriber>,
    options: ListenOptions,
    onFinal: (text: string) => void,
  ): Promise<void> {
    if (this.#takes.some(({ phase }) => phase !== "stopping")) return;
    const take: Take = {
      phase: "starting",
      cancel: new AbortController(),
      utterances: new Map(),
      firstId: 0,
      lastId: -1,
    };
    const { signal } = take.cancel;
    this.#takes.push(take);
    this.#publish({ error: undefined });
    let held: Hold<Transcriber> | undefined;
    try {
      // A child's effect may start it just before the component subscribes.
      await new Promise((resolve) => setTimeout(resolve));
      if (!this.#onChange || signal.aborted) return;
      held = hold();
      signal.addEventListener("abort", held.release);
      const listening = (await held.model()).listen({ ...options, signal });
      take.listening = listening;
      await listening.ready;
      if (take.phase === "starting") take.phase = "listening";
      this.#publish();
      for await (const update of listening) {
        take.lastId = Math.max(take.lastId, update.id);
        if (update.id < take.firstId) continue;
        take.utterances.set(update.id, update);
        this.#publish();
        if (update.isFinal && update.text) onFinal(update.text);
      }
    } catch (error) {
      if ((error as SottoError).code === "internal") held?.discard(error as SottoError);
      if (!signal.aborted) this.#publish({ error: error as SottoError });
    } finally {
      this.#end(take);
    }
  }

  readonly stop = (): void => {
    const take = this.#takes.at(-1);
    if (take?.listening) {
      take.phase = "stopping";
      take.listening.stop();
      this.#publish();
    } else if (take) this.#end(take);
  };

  readonly reset = (): void => {
    this.#kept = "";
    for (const take of this.#takes) {
      // What is said from now on begins a new utterance.
      if (take.utterances.get(take.lastId)?.isFinal === false) take.listening?.flush();
      take.firstId = take.phase === "stopping" ? Infinity : take.lastId + 1;
      take.utterances.clear();
    }
    this.#publish({ error: undefined });
  };

  /** Words that a failure left interim are kept too. */
  #end(take: Take): void {
    Object.assign(take, { phase: "stopping", isDone: true });
    take.cancel.abort();
    while (this.#takes[0]?.isDone) {
      for (const { text } of this.#takes[0].utterances.values()) {
        this.#kept += following(this.#kept, text);
      }
      this.#takes = this.#takes.slice(1);
    }
    this.#publish();
  }

  #publish(change?: Pick<DictationState, "error">): void {
    let [finalText, interimText] = [this.#kept, ""];
    for (const { text, isFinal } of this.#takes.flatMap((take) => [...take.utterances.values()])) {
      if (isFinal && !interimText) finalText += following(finalText, text);
      else interimText += following(interimText || finalText, text);
    }
    const phase = this.#takes.at(-1)?.phase;
    this.#state = { ...this.#state, ...change, finalText, interimText, phase };
    this.#onChange?.();
  }
}
