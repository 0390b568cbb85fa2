"""Writes the GGUF file that the tests of crates/formats read.

    pip install -r tests/reference/requirements.txt
    python tests/reference/make_gguf_fixtures.py

It holds metadata of every type, and a random tensor of every supported type. Beside each tensor is
one named `<type>.expected`, with the F32 values that the `gguf` package gives for it.
"""

from pathlib import Path

import numpy as np
import numpy.typing as npt
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, GGUFWriter, quants

Bytes = npt.NDArray[np.uint8]

OUTPUT = Path(__file__).resolve().parents[2] / "crates/formats/tests/fixtures/types.gguf"
# Where the f16 scales and offsets are in a block. Any bits are valid in its other bytes.
SCALES = {
    "Q8_0": [0],
    "Q4_0": [0],
    "Q4_1": [0, 2],
    "Q5_0": [0],
    "Q5_1": [0, 2],
    "Q4_K": [0, 2],
    "Q5_K": [0, 2],
    "Q6_K": [208],
}


def random_floats(rng: np.random.Generator, shape: tuple[int, int]) -> npt.NDArray[np.float32]:
    """Both signs, and sizes that reach down into f16's subnormals."""
    return (rng.normal(size=shape) * 10 ** rng.uniform(-6, 2, shape)).astype(np.float32)


def random_tensor(rng: np.random.Generator, kind: GGMLQuantizationType) -> Bytes:
    if kind.name not in SCALES:
        return quants.quantize(random_floats(rng, (3, 35)), kind).view(np.uint8)
    values, size = GGML_QUANT_SIZES[kind]
    rows, blocks = (2, 2) if values == 256 else (3, 3)
    data = rng.integers(0, 256, (rows * blocks, size), dtype=np.uint8)
    for at in SCALES[kind.name]:
        data[:, at : at + 2] = random_floats(rng, (len(data), 1)).astype("<f2").view(np.uint8)
    return data.reshape(rows, -1)


def add_metadata(writer: GGUFWriter) -> None:
    for bits in (8, 16, 32, 64):
        getattr(writer, f"add_uint{bits}")(f"u{bits}", 2**bits - 1)
        getattr(writer, f"add_int{bits}")(f"i{bits}", -(2 ** (bits - 1)))
    writer.add_float32("f32", 1e-5)
    writer.add_float64("f64", 0.1)
    writer.add_bool("bool", True)
    writer.add_array("strings", ["<s>", "", "Ġ今天", "🙂"])
    writer.add_array("integers", [1, -2, 70_000])
    writer.add_array("floats", [0.5, -3.25])
    writer.add_array("bools", [False, True])


def main() -> None:
    rng = np.random.default_rng(0)
    writer = GGUFWriter(OUTPUT, "llama")
    add_metadata(writer)
    for name in ["F32", "F16", "BF16", *SCALES]:
        kind = GGMLQuantizationType[name]
        data = random_tensor(rng, kind)
        writer.add_tensor(name, data, raw_dtype=kind)
        writer.add_tensor(f"{name}.expected", quants.dequantize(data, kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
