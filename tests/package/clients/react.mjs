// Components that use `sotto/react` and react-speech-recognition, and a watch on what they hold.

import { createElement, StrictMode, useEffect } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";

export { default as Recognizer, useSpeechRecognition } from "react-speech-recognition";
export * from "sotto/react";
export { configure, SpeechRecognition, unload } from "sotto/web-speech";
export { useEffect };

/** The models' workers that are running, and how many were ever started. */
export const workers = Object.assign(new Set(), { started: 0, most: 0 });
globalThis.Worker = class extends Worker {
  constructor(url, options) {
    super(url, options);
    if (options.name !== "sotto") return;
    workers.add(this).started++;
    workers.most = Math.max(workers.most, workers.size);
  }

  terminate() {
    workers.delete(this);
    super.terminate();
  }
};

export const microphone = { tracks: [], isRefused: false };
export const openMicrophones = () =>
  microphone.tracks.filter((it) => it.readyState === "live").length;
const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (constraints) => {
  if (microphone.isRefused) throw new DOMException("Refused.", "NotAllowedError");
  const stream = await getUserMedia(constraints);
  microphone.tracks.push(...stream.getTracks());
  return stream;
};

/** Mounts a component that calls `use`, in StrictMode. `now` is what that last gave. */
export function mount(use) {
  const root = createRoot(document.createElement("div"));
  const mounted = { seen: [], unmount: () => root.unmount() };
  function Component(props) {
    mounted.now = use(props);
    mounted.seen.push(mounted.now);
    return null;
  }
  mounted.render = (props) =>
    flushSync(() => root.render(createElement(StrictMode, {}, createElement(Component, props))));
  mounted.render({});
  return mounted;
}

export async function until(condition) {
  const deadline = performance.now() + 90_000;
  while (!condition()) {
    if (performance.now() > deadline) throw new Error(`It never came true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}
