// Loads the model once, and shows how it runs.

import { type LoadOptions, loadTranscriber, SottoError, type Transcriber } from "sotto";
import { find } from "./dom.js";
import { duration, megabytes } from "./format.js";
import { showProgress } from "./status.js";

/** A query parameter. It may not name another site, or a link could choose what the page fetches. */
function parameter(name: string): string | undefined {
  const value = new URLSearchParams(location.search).get(name);
  if (!value) return undefined;
  if (new URL(value, location.href).origin !== location.origin) {
    throw new Error(`?${name}= cannot point at another site. Remove it from the address.`);
  }
  return value;
}

const onProgress: LoadOptions["onProgress"] = ({ phase, loaded, total }) => {
  if (phase === "download") {
    const size = total > 0 ? `${megabytes(loaded)} of ${megabytes(total)}` : megabytes(loaded);
    showProgress("Downloading the model", size, loaded / total);
  } else {
    showProgress(phase === "prepare" ? "Preparing the model" : "Warming up", "", loaded / total);
  }
};

function showInfo({ device, dtype, threads, simd, notes }: Transcriber["info"]): void {
  find("#device").textContent = device === "webgpu" ? "WebGPU" : "CPU";
  find("#dtype").textContent = dtype;
  find("#threads").textContent = String(threads);
  find("#simd").textContent = simd;
  const items = notes.map((textContent) =>
    Object.assign(document.createElement("li"), { textContent }),
  );
  find("#notes").replaceChildren(...items);
}

let transcriber: Transcriber | undefined;

/** Lets go of a model that `error` may have broken, so that the next job loads a new one. */
export function recoverFrom(error: unknown): void {
  if (!(error instanceof SottoError)) return;
  if (!["device-failed", "out-of-memory", "internal"].includes(error.code)) return;
  transcriber?.dispose();
  transcriber = undefined;
}

export async function getTranscriber(signal: AbortSignal): Promise<Transcriber> {
  if (transcriber) return transcriber;
  const model = parameter("model") ?? "openai/whisper-tiny";
  // The dev server proxies the hub and keeps its files.
  const hub = parameter("hub") ?? (import.meta.env.DEV ? "/hub" : undefined);
  find("#model").textContent = model;
  showProgress("Loading the model");
  const start = performance.now();
  transcriber = await loadTranscriber(model, { hub, onProgress, signal });
  find("#load-time").textContent = duration((performance.now() - start) / 1000);
  showInfo(transcriber.info);
  return transcriber;
}
