import { fetchWorklet, type Worklet } from "../capture/stream.js";
import { DEFAULT_TRANSCRIBER } from "../default-models.js";
import { load } from "../load.js";
import type { LoadOptions, ModelSource } from "../model.js";
import { listen } from "./listen.js";
import { transcribe } from "./transcribe.js";
import type { Transcriber } from "./types.js";

/** Loads a speech model in a worker of its own, and resolves once it is warm. */
export async function loadTranscriber(
  source?: ModelSource,
  options?: LoadOptions,
): Promise<Transcriber> {
  let worklet: Worklet | undefined;
  const { model, bridge } = await load(
    source ?? DEFAULT_TRANSCRIBER,
    options,
    { task: "speech" },
    async (signal) => {
      worklet = await fetchWorklet(signal);
    },
  );
  return {
    ...model,
    transcribe: (audio, options) => transcribe(bridge, audio, options),
    listen: (source?: unknown, options?: unknown) => listen(bridge, worklet, source, options),
  };
}
