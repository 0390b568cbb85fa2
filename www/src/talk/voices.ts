// Who reads the replies: Sotto's own voice in English, and else one of the system's.

import { computed, signal } from "@preact/signals";
import type { Voice } from "sotto";
import { isWebKit } from "../browser";
import { language, readsAloud } from "../data/settings";
import { voice } from "../models/slots";
import { causing } from "../ui/explain";
import { isCancellation, problem } from "../ui/problem";

const localVoice = (): SpeechSynthesisVoice | undefined =>
  globalThis.speechSynthesis?.getVoices().find((voice) => voice.localService);
const isThere = (): boolean => localVoice() !== undefined;

/** The voice loop never uses a network's voice. */
export const hasLocalVoice = signal(isThere());

globalThis.speechSynthesis?.addEventListener("voiceschanged", () => {
  hasLocalVoice.value = isThere();
});

/** With no language chosen, a person is taken to speak their browser's, if a voice for it may be there. */
const isEnglish = computed(() =>
  language.value
    ? language.value === "en"
    : /^en\b/.test(navigator.language) || !hasLocalVoice.value,
);
export const canRead = computed(() => isEnglish.value || hasLocalVoice.value);
export const usesOwnVoice = computed(() => readsAloud.value && isEnglish.value);

/** It may be missing offline, which need not end the chat. */
export async function ownVoice(signal: AbortSignal): Promise<Voice | undefined> {
  if (!usesOwnVoice.value) return undefined;
  try {
    return await voice.getIfReachable(signal);
  } catch (error) {
    if (isCancellation(error)) throw error;
    if (hasLocalVoice.value) return undefined;
    problem.value = causing("Replies are not read aloud", error);
    return undefined;
  }
}

/**
 * iOS speaks only after an utterance has been given within a gesture. `converse` gives one, but the
 * app calls it once the models have loaded, when the gesture is over.
 */
export function unlockVoice(): void {
  const [synthesis, voice] = [globalThis.speechSynthesis, localVoice()];
  if (!synthesis || synthesis.speaking || synthesis.pending) return;
  // With no voice set the browser picks one, and only WebKit has none that are a network's.
  if (!voice && !isWebKit) return;
  const utterance = new SpeechSynthesisUtterance("");
  if (voice) Object.assign(utterance, { voice, lang: voice.lang });
  synthesis.speak(utterance);
}
