// The user's choices as the options of every call of a speech model.

import type { SpeechOptions } from "sotto";
import { language, vocabulary } from "../data/settings";
import { knows, type Offered } from "../models/catalog";
import { languageName } from "../text/languages";
import { Trouble } from "../ui/explain";

/** It is worth calling before the model is downloaded. */
export function checkLanguage(model: Offered | undefined, code = language.value): void {
  if (!model || knows(model, code)) return;
  const title = `${model.name} does not know ${languageName(code)}`;
  throw new Trouble(title, "Choose a Whisper model, or another language.");
}

export function speechOptions(code = language.value): SpeechOptions {
  return { language: code || undefined, vocabulary: vocabulary.value };
}
