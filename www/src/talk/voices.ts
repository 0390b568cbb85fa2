import { signal } from "@preact/signals";
import { isWebKit } from "../browser";

const localVoice = (): SpeechSynthesisVoice | undefined =>
  globalThis.speechSynthesis?.getVoices().find((voice) => voice.localService);
const isThere = (): boolean => localVoice() !== undefined;

/** The voice loop never uses a network's voice. */
export const hasLocalVoice = signal(isThere());

globalThis.speechSynthesis?.addEventListener("voiceschanged", () => {
  hasLocalVoice.value = isThere();
});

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
