import { DEFAULT_VOICE } from "../default-models.js";
import { SottoError } from "../errors.js";
import { load } from "../load.js";
import { foreignLanguageOf } from "../loading/voice-names.js";
import type { LoadOptions, ModelSource } from "../model.js";
import * as is from "../options.js";
import { cuesOf } from "./cue.js";
import { Output } from "./output.js";
import { Player } from "./player.js";
import { Synthesizer } from "./synthesizer.js";
import type { Voice, VoiceOptions } from "./types.js";

const OPTIONS: is.Checks<Omit<VoiceOptions, keyof LoadOptions>> = {
  speaker: is.checked("a name or a number", (it) => ["string", "number"].includes(typeof it)),
};

/** Loads a voice in a worker of its own, and resolves once it is warm. */
export async function loadVoice(source?: ModelSource, options?: VoiceOptions): Promise<Voice> {
  const speaker = is.readOptions(options, OPTIONS).speaker?.toString().trim();
  const language = typeof source === "string" && foreignLanguageOf(source.trim());
  if (language) {
    const problem = `The voice ${source} speaks ${language}, and only English can be read.`;
    throw new SottoError("invalid-model", `${problem} Load one such as "${DEFAULT_VOICE}".`);
  }
  const closed = new AbortController();
  let player: Player | undefined;
  function getPlayer(): Player {
    closed.signal.throwIfAborted();
    player ??= new Player(new Output(closed.signal));
    return player;
  }
  // The gesture will be over when the voice has loaded.
  if (globalThis.navigator?.userActivation?.isActive && "AudioContext" in globalThis)
    getPlayer().output.wake();

  const { model, bridge, loaded } = await load(source ?? DEFAULT_VOICE, options, {
    task: "voice",
    speaker,
  }).catch((error: unknown) => {
    closed.abort(error);
    throw error;
  });
  bridge.closed.addEventListener("abort", () => closed.abort(bridge.closed.reason));
  const synthesizer = new Synthesizer(bridge, loaded.sampleRate, getPlayer);
  const voice: Omit<Voice, "stream"> = {
    ...model,
    sampleRate: loaded.sampleRate,
    synthesize: (text, options) => synthesizer.synthesize(text, options),
    speak: (text, options) => synthesizer.speak(text, options),
  };
  cuesOf.set(voice.speak, {
    prepare: (sentence, signal) => synthesizer.cue(sentence, signal),
    wake: () => getPlayer().output.wake(),
  });
  // It is not enumerable, so that copying or logging a voice opens no audio device.
  return Object.defineProperty(voice, "stream", { get: () => getPlayer().output.stream }) as Voice;
}
