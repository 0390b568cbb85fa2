// What the random checkpoints share.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Numbers from -1 to 1, by Marsaglia's xorshift. */
export function uniform(seed) {
  let state = seed;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state / 2 ** 31;
  };
}

export const product = (sizes) => sizes.reduce((a, b) => a * b, 1);

export const json = (value) => Buffer.from(JSON.stringify(value));

/** A list of tensors, and a function that adds one with seeded values. */
export function randomTensors() {
  const [random, tensors] = [uniform(0x5eed5eed), []];
  const add = (name, shape, spread, centre = 0) => {
    const values = new Float32Array(product(shape));
    for (let at = 0; at < values.length; at++) values[at] = centre + spread * random();
    tensors.push({ name, shape, values });
  };
  return { tensors, add };
}

/** Writes the files that `make` gives for each of `names` to a folder of that name in `root`. */
export function writeAll(root, names, make) {
  for (const name of names) {
    for (const [file, bytes] of make(name)) {
      const path = join(root, name, file);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, bytes);
    }
  }
}
