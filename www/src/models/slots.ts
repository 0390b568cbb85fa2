// The app's four models.

import { loadChat, loadEmbedder, loadTranscriber, loadVoice, type Model } from "sotto";
import { working } from "../offline/work";
import { Slot } from "./slot";

/** A spoken conversation needs no more, and a phone has little memory. A user's model may have less. */
const CONTEXT_LENGTH = 2048;

export const speech = new Slot("speech", loadTranscriber);
export const chat = new Slot("chat", (source, options) =>
  loadChat(source, {
    ...options,
    contextLength: Array.isArray(source) ? undefined : CONTEXT_LENGTH,
  }),
);
export const voice = new Slot("voice", loadVoice);
export const embedder = new Slot("notes", loadEmbedder);
export const SLOTS: Slot<Model>[] = [speech, chat, voice, embedder];

/** Does a job with some models, and drops any that it may have broken. */
export function withModels<Result>(
  slots: Slot<Model>[],
  job: () => Promise<Result>,
): Promise<Result> {
  return working(job).catch((error: unknown) => {
    for (const slot of slots) slot.recoverFrom(error);
    throw error;
  });
}
