// Writes safetensors files. The 16-bit types round towards zero.

/** The bits of an f16, for the bits of an f32 that is within its range. */
export function half(bits) {
  const exponent = ((bits >>> 23) & 0xff) - 127 + 15;
  const fraction = (bits >>> 13) & 0x3ff;
  const subnormal = (0x400 | fraction) >>> Math.min(1 - exponent, 11);
  return ((bits >>> 16) & 0x8000) | (exponent > 0 ? (exponent << 10) | fraction : subnormal);
}

const ENCODERS = {
  F32: (bits) => bits,
  F16: (bits) => Uint16Array.from(bits, half),
  BF16: (bits) => Uint16Array.from(bits, (word) => word >>> 16),
};

/**
 * @param {{ name: string, shape: number[], values: Float32Array }[]} tensors
 * @param {keyof typeof ENCODERS} dtype
 * @returns {Uint8Array}
 */
export function safetensors(tensors, dtype) {
  const header = { __metadata__: { format: "pt" } };
  let end = 0;
  const data = tensors.map(({ name, shape, values }) => {
    const bytes = Buffer.from(ENCODERS[dtype](new Uint32Array(values.buffer)).buffer);
    header[name] = { dtype, shape, data_offsets: [end, end + bytes.length] };
    end += bytes.length;
    return bytes;
  });
  const text = JSON.stringify(header);
  const padded = Buffer.from(text.padEnd(Math.ceil(text.length / 8) * 8));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(padded.length));
  return Buffer.concat([length, padded, ...data]);
}
