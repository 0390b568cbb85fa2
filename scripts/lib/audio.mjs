// Synthesised speech and conversions of it. Results are cached by what they were made from.

import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename } from "node:fs/promises";
import { join } from "node:path";
import { cacheDir } from "./paths.mjs";
import { run } from "./process.mjs";

const audioDir = join(cacheDir, "audio");

/**
 * @param {(string | Uint8Array)[]} inputs Everything that the result depends on.
 * @param {string} extension
 * @param {(path: string) => Promise<void>} make
 * @returns {Promise<string>}
 */
async function cached(inputs, extension, make) {
  const hash = createHash("sha256");
  for (const input of inputs) hash.update(input).update("\0");
  const path = join(audioDir, `${hash.digest("hex").slice(0, 20)}.${extension}`);
  if (!existsSync(path)) {
    await mkdir(audioDir, { recursive: true });
    const partial = join(audioDir, `${randomUUID()}.${extension}`);
    await make(partial);
    await rename(partial, path);
  }
  return path;
}

/**
 * Speaks `text` with espeak-ng.
 * @param {string} text May hold SSML, such as `<break time="1s"/>`.
 * @param {{ voice?: string, speed?: number, pitch?: number }} [options] `speed` is in words a
 *   minute, and `pitch` from 0 to 99.
 * @returns {Promise<string>} The path of a mono, 16-bit, 22,050 Hz WAV file.
 */
export function speech(text, { voice = "en-us", speed = 150, pitch = 50 } = {}) {
  const args = ["-m", "-v", voice, "-s", `${speed}`, "-p", `${pitch}`, "--", text];
  return cached(args, "wav", (path) => run("espeak-ng", ["-w", path, ...args]));
}

/**
 * Converts a file with ffmpeg.
 * @param {string} input
 * @param {string} extension Chooses the container.
 * @param {string[]} [args] Whatever goes between the input and the output: more inputs, filters,
 *   codecs.
 * @returns {Promise<string>} The path of the result.
 */
export async function convert(input, extension, args = []) {
  return cached([await readFile(input), ...args], extension, (path) =>
    run("ffmpeg", ["-nostdin", "-loglevel", "error", "-i", input, ...args, path]),
  );
}
