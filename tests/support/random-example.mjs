// A checkpoint of crates/models/src/example.rs, with seeded random weights.
//
//   node tests/support/random-example.mjs FOLDER    writes it to FOLDER/example
//
// Run tests/reference/make_example_fixtures.py again after a change.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { json, randomTensors, writeAll } from "./random.mjs";
import { safetensors } from "./safetensors.mjs";

const [WIDTH, LAYERS] = [32, 2];

/** @returns {Map<string, Uint8Array>} The checkpoint's files, by their names. */
export function randomExample() {
  const tokenizer = readFileSync(
    new URL("../reference/fixtures/text/wordpiece.tokenizer.json", import.meta.url),
  );
  const vocab_size = Object.keys(JSON.parse(tokenizer).model.vocab).length;
  const { tensors, add } = randomTensors();
  add("embedding.weight", [vocab_size, WIDTH], 1);
  for (let index = 0; index < LAYERS; index++) {
    const shapes = { conv: [WIDTH, 1, 5], qkv: [3 * WIDTH, WIDTH], norm: [WIDTH] };
    for (const [name, shape] of Object.entries(shapes)) {
      add(`blocks.${index}.${name}.weight`, shape, 0.4, name === "norm" ? 1 : 0);
      add(`blocks.${index}.${name}.bias`, [shape[0]], 0.2);
    }
  }
  const sizes = { vocab_size, hidden_size: WIDTH, num_hidden_layers: LAYERS };
  return new Map([
    ["config.json", json({ model_type: "conv-encoder", ...sizes })],
    ["tokenizer.json", tokenizer],
    ["model.safetensors", safetensors(tensors, "F32")],
  ]);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeAll(process.argv[2], ["example"], randomExample);
}
