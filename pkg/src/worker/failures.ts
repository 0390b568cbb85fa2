/** Gives a code to whatever is thrown in the worker. */

import type { SottoError } from "../errors.js";
import type { Failure } from "../protocol.js";

let panic: string | undefined;

export function toFailure(error: unknown): Failure {
  // Rust and the media module each make errors of their own with this name.
  if (error instanceof Error && error.name === "SottoError") {
    return { type: "failed", code: (error as SottoError).code, message: error.message };
  }
  // Rust's allocator traps without a panic.
  const trapped = error instanceof WebAssembly.RuntimeError && /unreachable/i.test(error.message);
  const refused = error instanceof RangeError && /memory|allocation/i.test(error.message);
  if (panic === undefined && (trapped || refused)) {
    const message = "The model ran out of memory. Load a smaller model, or at a smaller `dtype`.";
    return { type: "failed", code: "out-of-memory", message };
  }
  const message = `Sotto has a fault: ${panic ?? error}. Load the model again, and report it.`;
  return { type: "failed", code: "internal", message };
}

/** Rust calls this function before it traps. */
export function watchForPanics(): void {
  Object.assign(globalThis, {
    sottoPanicked(message: string): void {
      panic ??= message;
    },
  });
}
