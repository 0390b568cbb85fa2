/** Loads a Whisper model. */

import type { SpeechModel } from "../../../wasm/cpu/cpu.js";
import { SottoError } from "../../errors.js";
import type { LoadProgress } from "../../model.js";
import type { LoadRequest } from "../../protocol.js";
import { type Checkpoint, readCheckpoint, readConfig } from "../checkpoint.js";
import { Engine, UNINTERRUPTED } from "../engine.js";
import { Folder } from "../folder.js";
import { importAsset } from "../modules.js";

type Media = typeof import("../../media/index.js");

/** The width of whisper-base. */
const WIDEST_BRIEF = 512;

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
  let config: string | undefined;
  let checkpoint: Checkpoint | undefined;
  const engine = new Engine<SpeechModel>(request, {
    async isBrief() {
      config ??= await readConfig(folder);
      return Number(/"d_model"\s*:\s*(\d+)/.exec(config)?.[1]) <= WIDEST_BRIEF;
    },
    async build({ instantiate, report, notes, isLast }) {
      config ??= await readConfig(folder);
      const { SpeechModel, checkSafetensors } = await instantiate();
      SpeechModel.checkConfig(config);
      const optionalNames = ["generation_config.json"];
      checkpoint ??= await readCheckpoint(folder, optionalNames, checkSafetensors, report);
      const { optional, tokenizer, shards } = checkpoint;
      const files = [config, optional[0], tokenizer, shards] as const;
      const model = await SpeechModel.load(...files, dtype, report, UNINTERRUPTED);
      if (isLast) checkpoint = undefined;
      if (!model.hasStoredPadding()) {
        notes.push("With a model this large, a short clip takes as long to encode as 30 seconds.");
      }
      return model;
    },
  });
  const [media] = await Promise.all([importAsset<Media>(assets.media), engine.load(onProgress)]);
  return Object.assign(engine, { media });
}
