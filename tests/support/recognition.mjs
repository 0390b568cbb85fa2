// Runs in the page: `sotto/web-speech`, and what its tests share there.

import { bufferOf } from "/page.mjs";
import { SpeechRecognition } from "/sotto/web-speech.js";

export * from "/page.mjs";
export * from "/sotto/web-speech.js";

const TYPES =
  "start audiostart soundstart speechstart speechend soundend audioend result nomatch error end";

/** A recognizer whose events are logged. `next(type)` waits for one. */
export function recognizer(attributes) {
  const recognition = Object.assign(new SpeechRecognition(), attributes);
  const [log, results] = [[], []];
  for (const type of TYPES.split(" ")) {
    recognition.addEventListener(type, (event) => {
      if (type !== "result") return log.push(event.error ? `error ${event.error}` : type);
      const list = Array.from(event.results, (it) => ({ ...it[0], isFinal: it.isFinal }));
      results.push({ resultIndex: event.resultIndex, list });
      log.push(list.at(-1)?.isFinal ? "final" : "interim");
    });
  }
  const next = (type) =>
    new Promise((resolve) => recognition.addEventListener(type, resolve, { once: true }));
  return { recognition, log, results, next };
}

/** A silent track. `play` resolves once a clip has sounded in it. */
export function speaker() {
  const context = new AudioContext();
  const destination = context.createMediaStreamDestination();
  const silence = new ConstantSourceNode(context, { offset: 0 });
  silence.connect(destination);
  silence.start();
  async function play(url) {
    const source = new AudioBufferSourceNode(context, { buffer: await bufferOf(url, 48_000) });
    source.connect(destination);
    source.start();
    await new Promise((resolve) => source.addEventListener("ended", resolve));
  }
  return { track: destination.stream.getAudioTracks()[0], play };
}
