// Writes a Whisper checkpoint of f32 weights as whisper.cpp's file, with its matrices in one type.
//
//   node tests/support/ggml.mjs CHECKPOINT_FOLDER TYPE FILE
//
// The mel filters are zeros, which Sotto does not read.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { half } from "./safetensors.mjs";

export const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);
const halves = (values) =>
  Buffer.from(Uint16Array.from(new Uint32Array(Float32Array.from(values).buffer), half).buffer);

/** `half` cuts bits off. This rounds a positive number first, with ties to even. */
function nearestHalf(value) {
  const rounder = 2 ** (Math.max(Math.floor(Math.log2(value)), -14) - 10 + 52);
  return value + rounder - rounder;
}

/** Quants from 0 to 31: their fifth bits, then their nibbles. */
function fiveBits(quants, out, at) {
  out.writeInt32LE(
    quants.reduce((bits, quant, i) => bits | ((quant >> 4) << i), 0),
    at,
  );
  for (let i = 0; i < 16; i++) out[at + 4 + i] = (quants[i] & 15) | ((quants[i + 16] & 15) << 4);
}

const inBlocks = (size, pack) => (values) => {
  const out = Buffer.alloc((values.length / 32) * size);
  for (let index = 0; index < values.length / 32; index++) {
    const block = values.subarray(32 * index, 32 * index + 32);
    const quants = (scale, offset) => block.map((value) => Math.round((value - offset) / scale));
    pack(Math.min(...block), Math.max(...block), quants, out.subarray(index * size), block);
  }
  return out;
};

/** Each type's number as a tensor's and as a file's, and its bytes for some values. */
export const TYPES = {
  f32: { id: 0, file: 0, encode: (values) => Buffer.from(values.buffer) },
  f16: { id: 1, file: 1, encode: halves },
  q8_0: {
    id: 8,
    file: 2007,
    // In f32 and with halves away from zero, as whisper.cpp's quantizer does it.
    encode: inBlocks(34, (low, high, _, out, block) => {
      const scale = Math.fround(Math.max(-low, high) / 127);
      const inverse = scale && Math.fround(1 / scale);
      out.set(halves([nearestHalf(scale)]));
      out.set(
        block.map((value) => Math.sign(value) * Math.round(Math.fround(Math.abs(value) * inverse))),
        2,
      );
    }),
  },
  q5_0: {
    id: 6,
    file: 2008,
    encode: inBlocks(22, (low, high, quants, out) => {
      const scale = (-low > high ? low : high) / -16;
      out.set(halves([scale]));
      fiveBits(
        quants(scale, -16 * scale).map((quant) => Math.min(quant, 31)),
        out,
        2,
      );
    }),
  },
  q5_1: {
    id: 7,
    file: 2009,
    encode: inBlocks(24, (low, high, quants, out) => {
      out.set(halves([(high - low) / 31, low]));
      fiveBits(quants((high - low) / 31, low), out, 4);
    }),
  },
};

const RENAMED = [
  [/^model\./, ""],
  ["embed_positions.weight", "positional_embedding"],
  ["embed_tokens", "token_embedding"],
  ["encoder.layer_norm", "encoder.ln_post"],
  ["decoder.layer_norm", "decoder.ln"],
  ["final_layer_norm", "mlp_ln"],
  ["_layer_norm", "_ln"],
  ["layers", "blocks"],
  ["self_attn", "attn"],
  ["encoder_attn", "cross_attn"],
  ["q_proj", "query"],
  ["k_proj", "key"],
  ["v_proj", "value"],
  ["out_proj", "out"],
  ["fc1", "mlp.0"],
  ["fc2", "mlp.2"],
];

/** GPT-2 spells the bytes that are not printable with the characters from U+0100 on. */
const UNPRINTABLE = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);
const byteOf = (letter) => UNPRINTABLE[letter.codePointAt(0) - 256] ?? letter.codePointAt(0);

/** With no `type`, the file ends before its tensors. */
export function ggml(folder, type) {
  const read = (name) => readFileSync(join(folder, name));
  const config = JSON.parse(read("config.json"));
  const stack = (side, positions) =>
    words(positions, config.d_model, config[`${side}_attention_heads`], config[`${side}_layers`]);
  const { vocab } = JSON.parse(read("tokenizer.json")).model;
  const tokens = Object.keys(vocab)
    .sort((a, b) => vocab[a] - vocab[b])
    .slice(0, 50_257)
    .map((token) => Buffer.from(Array.from(token, byteOf)));
  const parts = [
    words(0x67676d6c, config.vocab_size),
    stack("encoder", config.max_source_positions),
    stack("decoder", config.max_target_positions),
    words(config.num_mel_bins, TYPES[type]?.file ?? 0, config.num_mel_bins, 201),
    Buffer.alloc(4 * config.num_mel_bins * 201),
    words(tokens.length),
    ...tokens.flatMap((token) => [words(token.length), token]),
  ];
  if (!TYPES[type]) return Buffer.concat(parts);

  const weights = read("model.safetensors");
  const start = 8 + Number(weights.readBigUInt64LE());
  const { __metadata__, ...tensors } = JSON.parse(weights.subarray(8, start));
  for (const [hubName, { shape, data_offsets }] of Object.entries(tensors)) {
    const name = RENAMED.reduce((name, [from, to]) => name.replace(from, to), hubName);
    const bytes = weights.subarray(...data_offsets.map((at) => start + at));
    const isMatrix = shape.length === 2 && name.endsWith(".weight");
    const own = TYPES[isMatrix ? type : shape.length === 3 && type !== "f32" ? "f16" : "f32"];
    const sizes = /conv\d\.bias/.test(name) ? [1, ...shape] : shape.toReversed();
    const data = own.encode(new Float32Array(new Uint8Array(bytes).buffer));
    parts.push(words(sizes.length, name.length, own.id, ...sizes), Buffer.from(name), data);
  }
  return Buffer.concat(parts);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeFileSync(process.argv[4], ggml(process.argv[2], process.argv[3]));
}
