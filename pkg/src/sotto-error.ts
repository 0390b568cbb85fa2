/** The class stands alone, so that the other entry points can import the library's own. */

import type { ErrorCode } from "./errors.js";
import type { Transcript } from "./speech/types.js";

/** Every failure of the library. Branch on `code`; the message says what to do. */
export class SottoError extends Error {
  override readonly name = "SottoError";
  readonly code: ErrorCode;
  /** With `damaged-audio`: all that could be read. */
  declare readonly transcript?: Transcript;

  constructor(
    code: ErrorCode,
    message: string,
    options?: ErrorOptions & { transcript?: Transcript },
  ) {
    super(message, options);
    this.code = code;
    if (options?.transcript) this.transcript = options.transcript;
  }
}
