// Writes GGUF files whose tensors are F32, or Q8_0 or Q4_0 in a row that is whole blocks.

import { half } from "./safetensors.mjs";

const ALIGNMENT = 32;
const TYPES = { F32: 0, Q4_0: 2, Q8_0: 8, IQ4_NL: 20 };

const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
export const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

/** A metadata value's type and bytes. A float is given as `{ f32 }`. */
function encode(value) {
  if (typeof value === "string") return [8, string(value)];
  if (typeof value === "boolean") return [7, Buffer.of(Number(value))];
  if (typeof value === "number") return [4, u32(value)];
  if (!Array.isArray(value)) return [6, Buffer.from(Float32Array.of(value.f32).buffer)];
  const items = value.map(encode);
  return [9, Buffer.concat([u32(items[0][0]), u64(items.length), ...items.map((item) => item[1])])];
}

/** Each type's largest quant, and a block's bytes from its quants. */
const QUANTS = {
  Q8_0: { top: 127, pack: (quants) => quants },
  Q4_0: {
    top: 7,
    pack: (quants) =>
      Uint8Array.from({ length: 16 }, (_, i) => quants[i] + 8 + 16 * (quants[i + 16] + 8)),
  },
};

function quantize(values, { top, pack }) {
  const blocks = Array.from({ length: values.length / 32 }, (_, index) => {
    const block = values.subarray(32 * index, 32 * index + 32);
    const scale = Float32Array.of(Math.max(...block.map(Math.abs)) / top);
    const quants = Int8Array.from(block, (value) => Math.round(value / scale[0]));
    return [Uint16Array.from(new Uint32Array(scale.buffer), half), pack(quants)];
  });
  return Buffer.concat(blocks.flat().map(({ buffer }) => Buffer.from(buffer)));
}

/** `tensors` are `{ name, shape, values }`. Matrices get `type`, which is a lie unless it is written. */
export function gguf(metadata, tensors, type = "F32") {
  const entries = Object.entries(metadata).filter(([, value]) => value !== undefined);
  const header = [Buffer.from("GGUF"), u32(3), u64(tensors.length), u64(entries.length)];
  for (const [key, value] of entries) {
    const [kind, bytes] = encode(value);
    header.push(string(key), u32(kind), bytes);
  }
  let offset = 0;
  const data = tensors.map(({ name, shape, values }) => {
    const own = shape[1] % 32 === 0 ? type : "F32";
    const sizes = shape.toReversed().map(u64);
    header.push(string(name), u32(shape.length), ...sizes, u32(TYPES[own]), u64(offset));
    const bytes = padded(
      own in QUANTS ? quantize(values, QUANTS[own]) : Buffer.from(values.buffer),
    );
    offset += bytes.length;
    return bytes;
  });
  return Buffer.concat([padded(Buffer.concat(header)), ...data]);
}
