/** Loads a Whisper model. */

import type { SpeechModel } from "../../../wasm/cpu/cpu.js";
import { SottoError } from "../../errors.js";
import type { LoadProgress } from "../../model.js";
import type { LoadRequest } from "../../protocol.js";
import { type Checkpoint, readCheckpoint, readConfig } from "../checkpoint.js";
import { type Engine, load, UNINTERRUPTED } from "../engine.js";
import { Folder } from "../folder.js";
import { importAsset } from "../modules.js";

type Media = typeof import("../../media/index.js");

export interface SpeechEngine extends Engine<SpeechModel> {
  /** It comes with the model, so that the first file needs no network. */
  media: Media;
}

export async function loadSpeech(
  request: LoadRequest,
  onProgress: (progress: LoadProgress) => void,
): Promise<SpeechEngine> {
  const { assets, location, dtype } = request;
  if ("file" in location) {
    const advice = `Load a checkpoint in Hugging Face's format, such as "openai/whisper-tiny".`;
    throw new SottoError("invalid-model", `Whisper cannot be read from a single file. ${advice}`);
  }
  const folder = new Folder(location);
  let checkpoint: Checkpoint | undefined;
  const [engine, media] = await Promise.all([
    load(request, onProgress, async ({ instantiate, report, notes }) => {
      const config = await readConfig(folder);
      const { SpeechModel, checkSafetensors } = await instantiate();
      SpeechModel.checkConfig(config);
      checkpoint ??= await readCheckpoint(
        folder,
        ["generation_config.json"],
        checkSafetensors,
        report,
      );
      const { optional, tokenizer, shards } = checkpoint;
      const files = [config, optional[0], tokenizer, shards] as const;
      const model = await SpeechModel.load(...files, dtype, report, UNINTERRUPTED);
      checkpoint = undefined;
      if (!model.hasStoredPadding()) {
        notes.push("With a model this large, a short clip takes as long to encode as 30 seconds.");
      }
      return model;
    }),
    importAsset<Media>(assets.media),
  ]);
  return { ...engine, media };
}
