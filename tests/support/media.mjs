// Runs the media module on its own, with no model.

import { fileURLToPath } from "node:url";

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

/**
 * Decodes `content`, a path or bytes, in a worker of `app.page`. `webCodecs` may be "missing", or
 * "failing" for one that breaks after a few seconds. With `isOffline`, no decoder can be fetched.
 * @param {{
 *   keepSamples?: boolean, isSweep?: boolean, maxPieces?: number, webCodecs?: string,
 *   isOffline?: boolean,
 * }} [options]
 * @returns {Promise<{
 *   duration?: number, seconds: number, layouts: string[], samples: Float32Array[][],
 *   losses: { start: number, end: number }[], times?: (number | null)[], fetched: boolean,
 *   bytesRead: number, error?: { name: string, code: string, message: string },
 * }>} `samples` has the channels of each piece, `times` is as in sweep.mjs, and `fetched` says that
 * a wasm decoder was.
 */
export function decodeMedia(app, content, options = {}) {
  app.mount("/sweep.mjs", beside("sweep.mjs"));
  const worker = app.mount("/media-worker.mjs", beside("media-worker.mjs"));
  return app.page.evaluate(inPage, [worker, app.mount("/media-file", content), options]);
}

async function inPage([workerUrl, fileUrl, options]) {
  const blob = await (await fetch(fileUrl, { cache: "no-store" })).blob();
  // Nothing may depend on the name or the type.
  const file = new File([blob], "notes.txt", { type: "text/plain" });
  const worker = new Worker(workerUrl, { type: "module" });
  const done = new Promise((resolve, reject) => {
    worker.onerror = (event) => reject(new Error(event.message));
    worker.onmessage = ({ data }) => resolve(data);
  });
  worker.postMessage({ file, ...options });
  return done.finally(() => worker.terminate());
}
