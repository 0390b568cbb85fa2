/** Loads a Whisper model. */

import type { Readable, SpeechModel } from "../../../wasm/cpu/cpu.js";
import type { LoadRequest } from "../../protocol.js";
import { Engine, type Recipe, UNINTERRUPTED } from "../engine.js";
import type { Progress } from "../progress.js";
import { Reader } from "./reader.js";

/** The width of whisper-base. */
const WIDEST_BRIEF = 512;

export interface SpeechEngine extends Engine<SpeechModel> {
  reader: Reader;
}

export const SPEECH: Required<Recipe<SpeechModel>> = {
  forecast: (files, dtype) => files.forecastSpeech(dtype),
  isBrief: ({ width = Infinity }) => width <= WIDEST_BRIEF,
  capacity: (model) => ({ places: model.places() }),
  async build({ bindings, module, supplied: { open, forecast, stored }, report, notes }) {
    const load = (padding?: Readable): Promise<SpeechModel> =>
      bindings.SpeechModel.load(open(bindings), forecast.dtype, padding, report, UNINTERRUPTED);
    const model = await (stored?.withPadding(module, load) ?? load());
    if (model.hasPaddingToSave()) await stored?.savePadding(module, (to) => model.savePadding(to));
    if (!model.hasStoredPadding()) {
      await stored?.dropPadding().catch(() => {});
      notes.push("With a model this large, a short clip takes as long to encode as 30 seconds.");
    }
    return model;
  },
};

export async function loadSpeech(request: LoadRequest, progress: Progress): Promise<SpeechEngine> {
  const engine = new Engine(request, progress, SPEECH);
  const [reader] = await Promise.all([Reader.start(request.assets), engine.load()]);
  return Object.assign(engine, { reader });
}
