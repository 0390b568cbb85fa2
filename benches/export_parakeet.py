"""Exports Parakeet's encoder for onnxruntime-web, as the peer of `npm run bench -- models`.

    pip install torch "transformers>=5.6" onnx onnxruntime
    python benches/export_parakeet.py MODEL OUT.onnx

The peer is given every advantage: a fixed length of ten seconds, so that its positions are constants,
and pointwise convolutions as matmuls, so that they are quantized with the rest.
"""

import sys
import tempfile
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import nn
from transformers import ParakeetForTDT

FRAMES = 1000


class Pointwise(nn.Module):
    def __init__(self, conv: nn.Conv1d) -> None:
        super().__init__()
        self.weight = nn.Parameter(conv.weight[:, :, 0].T.contiguous())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x.transpose(1, 2) @ self.weight).transpose(1, 2)


class Encoder(nn.Module):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.encoder = ParakeetForTDT.from_pretrained(model, attn_implementation="eager").encoder
        for layer in self.encoder.layers:
            layer.conv.pointwise_conv1 = Pointwise(layer.conv.pointwise_conv1)
            layer.conv.pointwise_conv2 = Pointwise(layer.conv.pointwise_conv2)

    def forward(self, mel: torch.Tensor) -> torch.Tensor:
        return self.encoder(mel).last_hidden_state


def main() -> None:
    model, out = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        whole, mel = Path(folder) / "encoder.onnx", torch.randn(1, FRAMES, 128)
        torch.onnx.export(Encoder(model).eval(), mel, str(whole), input_names=["mel"], dynamo=False)
        quantize_dynamic(whole, out, ["MatMul"], weight_type=QuantType.QInt8)


if __name__ == "__main__":
    main()
