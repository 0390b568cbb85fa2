/** A recording that was joined on to another, and whose own header is broken. */

import { SottoError } from "../../errors.js";
import type { Damage } from "../types.js";

/** A `MediaRecorder`'s 128 kbit/s. */
const USUAL_BYTES_A_SECOND = 16_000;
const LEAST_LOSS_SECONDS = 0.02;

/** Gives nothing if a later recording cannot be opened. Its failure must not cost the others. */
export async function unlessBroken<Part>(opening: Promise<Part>): Promise<Part | undefined> {
  try {
    return await opening;
  } catch (error) {
    if (error instanceof SottoError || error instanceof RangeError) return undefined;
    throw error;
  }
}

export async function* lossOf(
  bytes: number,
  bytesASecond = USUAL_BYTES_A_SECOND,
): AsyncGenerator<Damage> {
  yield { lost: Math.max(bytes / bytesASecond, LEAST_LOSS_SECONDS) };
}
