import { SottoError } from "./sotto-error.js";

export { SottoError };

/** The stable codes of {@link SottoError}. `docs/errors.md` says when each is raised. */
export type ErrorCode =
  | "invalid-option"
  | "unknown-language"
  | "invalid-audio"
  | "empty-audio"
  | "unsupported-audio"
  | "damaged-audio"
  | "audio-too-large"
  | "microphone-denied"
  | "microphone-unavailable"
  | "playback-blocked"
  | "model-not-found"
  | "invalid-model"
  | "model-too-large"
  | "context-overflow"
  | "invalid-schema"
  | "invalid-reply"
  | "queue-full"
  | "network"
  | "storage-unavailable"
  | "webgpu-unavailable"
  | "device-failed"
  | "unsupported-browser"
  | "out-of-memory"
  | "already-iterated"
  | "disposed"
  | "internal";

/** One of the package's own files did not load. */
export function missingAsset(url: string, cause?: unknown): SottoError {
  const advice =
    "Check the connection, that all of the package's files are served, and that the page's " +
    "Content Security Policy allows them.";
  return new SottoError("network", `${url.slice(0, 300)} did not load. ${advice}`, { cause });
}

export function unreachable(url: URL, advice: string, cause: unknown): SottoError {
  return new SottoError("network", `${named(url)} could not be fetched. ${advice}`, { cause });
}

/** A query may hold a secret, and a data URL may be huge. */
export function named(url: URL): string {
  return url.href.slice(0, 300).replace(/[?#].*/, "");
}
