"""Writes PyTorch's results for the example architecture, and for each kind of convolution.

    pip install -r tests/reference/requirements.txt
    python tests/reference/make_example_fixtures.py

Node.js must be on the path.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import torch
from make_fixtures import ROOT, Json, write
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import nn
from torch.nn import functional

TEXTS = ["", "The ferry leaves at noon.", "Nobody crossed the bridge that winter. " * 4]
# Each has its layer's name, its weight's shape, its input's shape, and its options.
CONVOLUTIONS = [
    ("fused", [5, 3, 3], [1, 3, 9], {"stride": 1, "padding": 1, "dilation": 1, "groups": 1}),
    ("fused", [4, 2, 4], [1, 2, 23], {"stride": 3, "padding": 5, "dilation": 2, "groups": 1}),
    ("fused", [3, 5, 1], [1, 5, 6], {"stride": 2, "padding": 0, "dilation": 1, "groups": 1}),
    ("1d", [6, 2, 3], [2, 4, 11], {"stride": 2, "padding": 2, "dilation": 3, "groups": 2}),
    ("2d", [4, 1, 3, 2], [1, 2, 6, 7], {"stride": 2, "padding": 1, "dilation": 1, "groups": 2}),
    ("transposed", [4, 3, 4], [1, 4, 5], {"stride": 2, "padding": 1, "dilation": 1, "groups": 1}),
]


class Block(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(width, width, 5, padding="same", dilation=dilation, groups=width)
        self.qkv = nn.Linear(width, 3 * width)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + functional.gelu(self.conv(x.T).T)
        return self.norm(x + functional.scaled_dot_product_attention(*self.qkv(x).chunk(3, 1)))


class ConvEncoder(nn.Module):
    def __init__(self, config: Json) -> None:
        super().__init__()
        width, layers = config["hidden_size"], range(config["num_hidden_layers"])
        self.embedding = nn.Embedding(config["vocab_size"], width)
        self.blocks = nn.Sequential(*(Block(width, 2**index) for index in layers))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.blocks(self.embedding(tokens))


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 6) for value in values.flatten().tolist()]


def example(folder: Path) -> list[Json]:
    model = ConvEncoder(json.loads((folder / "config.json").read_text()))
    model.load_state_dict(load_file(folder / "model.safetensors"))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    encoded = [(text, tokenizer.encode(text).ids) for text in TEXTS]
    return [
        {"text": text, "tokens": ids, "vector": rounded(model(torch.tensor(ids)).mean(0))}
        for text, ids in encoded
    ]


def convolution(kind: str, shape: list[int], input_shape: list[int], options: Json) -> Json:
    run = {"2d": functional.conv2d, "transposed": functional.conv_transpose1d}
    outputs = shape[1] if kind == "transposed" else shape[0]
    x, weight, bias = (torch.randn(it).round(decimals=2) for it in (input_shape, shape, [outputs]))
    y = run.get(kind, functional.conv1d)(x, weight, bias, **options)
    tensors = {"x": x, "weight": weight, "bias": bias, "y": y}
    described = {name: {"shape": it.shape, "values": rounded(it)} for name, it in tensors.items()}
    return {"kind": kind, **options, **described}


def main() -> None:
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as root, torch.inference_mode():
        subprocess.run(["node", ROOT / "tests/support/random-example.mjs", root], check=True)
        write("example", example(Path(root) / "example"))
        write("convolutions", [convolution(*case) for case in CONVOLUTIONS])


if __name__ == "__main__":
    main()
