/** The default `speak`: the Web Speech API, with a voice that runs on the device. */

import type { SpeechOptions } from "../speech/types.js";
import type { Speak } from "./types.js";
import { chooseVoice } from "./voice-choice.js";

/** A browser lists its voices a little after it is first asked, or never if it has none. */
const LISTING_MS = 2000;
/** An utterance that has not begun by now never will. */
const START_MS = 3000;
/** No voice takes longer over a byte of UTF-8, which is nearer to a sound than a character is. */
const SLOWEST_BYTE_MS = 150;
const WATCH_MS = 100;

/** It never fails: with no voice, or one that is refused, the sentence passes in silence. */
export function systemVoice({ language, task }: SpeechOptions): Speak {
  if (typeof speechSynthesis === "undefined") return () => {};
  const synthesis = speechSynthesis;
  const deadline = performance.now() + LISTING_MS;
  // Asking starts the listing, so it is usually done by the first reply.
  localVoices();
  return async (sentence, signal) => {
    await until(() => localVoices().length > 0 || signal.aborted || performance.now() > deadline);
    const voice = chooseVoice(localVoices(), sentence, task === "translate" ? "en" : language);
    // With no voice set, the browser would pick one, which may be a network's.
    if (voice && !signal.aborted) await utter(synthesis, voice, sentence, signal);
  };
}

/**
 * iOS drops every utterance until one has been given during a user's gesture, and a reply comes too
 * late for that. An empty one counts.
 */
export function unlockSystemVoice(): void {
  if (typeof speechSynthesis === "undefined") return;
  // Speech under way shows that it is unlocked.
  if (speechSynthesis.speaking || speechSynthesis.pending) return;
  const [voice] = localVoices();
  // Until voices are listed the browser picks one, and only WebKit has none that are a network's.
  // Chromium calls itself AppleWebKit/537.
  if (!voice && !globalThis.navigator?.userAgent.includes("AppleWebKit/6")) return;
  const utterance = new SpeechSynthesisUtterance("");
  if (voice) Object.assign(utterance, { voice, lang: voice.lang });
  speechSynthesis.speak(utterance);
}

function localVoices(): SpeechSynthesisVoice[] {
  return speechSynthesis.getVoices().filter((voice) => voice.localService);
}

/** It polls, since not every browser fires `voiceschanged`. */
async function until(condition: () => boolean): Promise<void> {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, WATCH_MS));
}

function utter(
  synthesis: SpeechSynthesis,
  voice: SpeechSynthesisVoice,
  sentence: string,
  signal: AbortSignal,
): Promise<void> {
  // A voice would read Markdown's marks out.
  const text = sentence.replace(/^(#+|[-*•])\s+|`|\*(?=\S)|(?<=\S)\*/g, "");
  const utterance = Object.assign(new SpeechSynthesisUtterance(text), { voice, lang: voice.lang });
  const longest = START_MS + SLOWEST_BYTE_MS * new TextEncoder().encode(text).length;
  const start = performance.now();
  let [hasStarted, wasSpeaking] = [false, false];
  return new Promise((resolve) => {
    function end(): void {
      clearInterval(watch);
      signal.removeEventListener("abort", cancel);
      // This also keeps the utterance alive, whose events are lost if it is collected.
      utterance.onstart = utterance.onend = utterance.onerror = null;
      resolve();
    }
    function cancel(): void {
      end();
      synthesis.cancel();
    }
    // The specification promises `end` or `error`, but browsers lose both, and iOS refuses an
    // utterance with neither: it is just never queued.
    const watch = setInterval(() => {
      const limit = hasStarted || wasSpeaking ? longest : START_MS;
      const isIdle = !synthesis.speaking && !synthesis.pending;
      if (isIdle && (wasSpeaking || !hasStarted)) end();
      else if (performance.now() - start > limit) cancel();
      wasSpeaking ||= synthesis.speaking;
    }, WATCH_MS);
    signal.addEventListener("abort", cancel);
    utterance.onstart = () => {
      hasStarted = true;
    };
    utterance.onend = utterance.onerror = end;
    synthesis.speak(utterance);
  });
}
