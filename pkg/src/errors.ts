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
  | "model-not-found"
  | "invalid-model"
  | "network"
  | "webgpu-unavailable"
  | "device-failed"
  | "unsupported-browser"
  | "out-of-memory"
  | "already-iterated"
  | "disposed"
  | "internal";

/** Every failure of the library. Branch on `code`; the message says what to do. */
export class SottoError extends Error {
  override readonly name = "SottoError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
