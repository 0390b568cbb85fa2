import { fetchWorklet } from "../capture/stream.js";
import { load } from "../load.js";
import type { LoadOptions, ModelSource } from "../model.js";
import { listen } from "./listen.js";
import { transcribe } from "./transcribe.js";
import type { Transcriber } from "./types.js";

const DEFAULT_MODEL = "openai/whisper-tiny";

/** Loads a Whisper model in a worker of its own, and resolves once it is warm. */
export async function loadTranscriber(
  source?: ModelSource,
  options?: LoadOptions,
): Promise<Transcriber> {
  const { model, bridge, loaded } = await load(
    source ?? DEFAULT_MODEL,
    options,
    async (bridge, request, onReply) => {
      const [{ info }, worklet] = await Promise.all([
        bridge.ask<"loadSpeech">({ type: "loadSpeech", ...request }, onReply),
        fetchWorklet(bridge.closed),
      ]);
      return { info, worklet };
    },
  );
  return {
    ...model,
    transcribe: (audio, options) => transcribe(bridge, audio, options),
    listen: (source?: unknown, options?: unknown) =>
      listen(bridge, loaded.worklet, source, options),
  };
}
