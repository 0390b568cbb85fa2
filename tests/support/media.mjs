// Runs the media module on its own, with no model.

import { fileURLToPath } from "node:url";

const WORKER = fileURLToPath(new URL("media-worker.mjs", import.meta.url));

/**
 * Decodes `content`, a path or bytes, in a worker of `app.page`.
 * @param {{ keepSamples?: boolean, maxPieces?: number, webCodecs?: boolean }} [options]
 * @returns {Promise<{
 *   duration?: number, seconds: number, layouts: string[], samples: Float32Array[][],
 *   whole: boolean, bytesRead: number, error?: { name: string, code: string, message: string },
 * }>} `samples` has the channels of each piece; `whole` says that decodeAudioData was asked.
 */
export function decodeMedia(app, content, options = {}) {
  const urls = [app.mount("/media-worker.mjs", WORKER), app.mount("/media-file", content)];
  return app.page.evaluate(inPage, [...urls, options]);
}

async function inPage([workerUrl, fileUrl, options]) {
  const blob = await (await fetch(fileUrl, { cache: "no-store" })).blob();
  // Nothing may depend on the name or the type.
  const file = new File([blob], "notes.txt", { type: "text/plain" });
  const worker = new Worker(workerUrl, { type: "module" });
  const done = new Promise((resolve, reject) => {
    worker.onerror = (event) => reject(new Error(event.message));
    worker.onmessage = async ({ data: { result, bytes, port } }) => {
      if (result) return resolve(result);
      try {
        const audio = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(bytes);
        const length = audio.numberOfChannels;
        const channels = Array.from({ length }, (_, index) => audio.getChannelData(index));
        port.postMessage({ channels, sampleRate: audio.sampleRate });
      } catch (error) {
        port.postMessage({ error });
      }
    };
  });
  worker.postMessage({ file, ...options });
  return done.finally(() => worker.terminate());
}
