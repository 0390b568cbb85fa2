// A stand-in for the Web Speech API of WebKit on iOS, for Node and for pages.

export const IPHONE =
  "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 " +
  "(KHTML, like Gecko) Version/26.0 Mobile/15E148 Safari/604.1";

/** WebKit marks every one as the default, and as local. */
export const APPLE_VOICES = [
  ["com.apple.speech.synthesis.voice.Albert", "en-US"],
  ["com.apple.eloquence.en-US.Eddy", "en-US"],
  ["com.apple.speech.synthesis.voice.Alex", "en-US"],
  ["com.apple.voice.compact.de-DE.Anna", "de-DE"],
  ["com.apple.voice.compact.en-GB.Daniel", "en-GB"],
  ["com.apple.voice.compact.en-US.Samantha", "en-US"],
].map(([voiceURI, lang]) => {
  return { voiceURI, lang, name: voiceURI.split(".").at(-1), default: true, localService: true };
});

/**
 * `speak` returns with no effect and no event until it has been called during a gesture: in a page's
 * handler of a click or a submit, or in `inGesture`. `said` has what was spoken to its end.
 */
export function installIosSpeech(voices) {
  const UTTERANCE_MS = 200;
  const queue = [];
  let [timer, isInGesture] = [undefined, false];
  const ios = {
    voices,
    said: [],
    isUnlocked: false,
    inGesture(handler) {
      isInGesture = true;
      try {
        return handler();
      } finally {
        isInGesture = false;
      }
    },
  };
  function begin() {
    const [utterance] = queue;
    utterance.onstart?.();
    const end = () => {
      if (utterance.text) ios.said.push(`${utterance.voice?.name ?? "default"}: ${utterance.text}`);
      queue.shift();
      if (queue.length > 0) begin();
      utterance.onend?.();
    };
    timer = setTimeout(end, utterance.text ? UTTERANCE_MS : 0);
  }
  const value = {
    getVoices: () => ios.voices,
    addEventListener() {},
    get speaking() {
      return queue.length > 0;
    },
    get pending() {
      return queue.length > 1;
    },
    speak(utterance) {
      ios.isUnlocked ||= isInGesture || ["click", "submit"].includes(globalThis.event?.type);
      if (ios.isUnlocked && queue.push(utterance) === 1) begin();
    },
    cancel() {
      clearTimeout(timer);
      queue.splice(0)[0]?.onerror?.();
    },
  };
  Object.defineProperty(globalThis, "speechSynthesis", {
    value,
    configurable: true,
    writable: true,
  });
  globalThis.SpeechSynthesisUtterance = class {
    constructor(text) {
      this.text = text;
    }
  };
  globalThis.ios = ios;
  return ios;
}
