"""Writes PyTorch's next-token distributions, which quantized models are held to.

    pip install -r tests/reference/requirements.txt
    python tests/reference/make_kl_fixtures.py MODELS

Run it after `make_fixtures.py` and `make_llm_fixtures.py`, whose tokens it reads.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import torch
from make_fixtures import ROOT, Json, Model, features, sentences, write
from transformers import AutoModelForCausalLM

# A position keeps its likeliest tokens, until they hold this much or there are this many.
MASS, MOST = 0.9999, 16


def read(name: str) -> Json:
    return json.loads((ROOT / f"tests/reference/fixtures/{name}.json").read_text(encoding="utf-8"))


def distributions(logits: torch.Tensor) -> list[list[tuple[int, float]]]:
    rows = []
    for values, tokens in zip(*logits.double().log_softmax(1).topk(MOST)):
        count = int((values.exp().cumsum(0) < MASS).sum()) + 1
        rows.append([(int(t), round(float(v), 5)) for t, v in zip(tokens[:count], values)])
    return rows


def language_model(folder: Path, tokens: list[int]) -> Json:
    model = AutoModelForCausalLM.from_pretrained(folder, torch_dtype=torch.float32)
    return {"tokens": tokens, "rows": distributions(model(torch.tensor([tokens])).logits[0])}


def whisper(folder: Path) -> Json:
    model, tokens = Model.from_pretrained(folder), read(folder.name)["greedy_with_timestamps"]
    result = model(features(model, sentences()), decoder_input_ids=torch.tensor([tokens]))
    return {"tokens": tokens, "rows": distributions(result.logits[0])}


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes tests/reference/fixtures.")
    parser.add_argument("models", type=Path, help="`models` in Sotto's cache")
    models = parser.parse_args().models
    with tempfile.TemporaryDirectory() as root, torch.inference_mode():
        subprocess.run(["node", ROOT / "tests/support/random-llm.mjs", root], check=True)
        results = {
            name: language_model(Path(root) / name, it["network"]["tokens"][:40])
            for name, it in read("random-llm").items()
        }
        smollm2 = models / "HuggingFaceTB/SmolLM2-135M-Instruct"
        results["smollm2"] = language_model(smollm2, read("smollm2")["prose"])
        for name in ["whisper-tiny", "whisper-tiny.en"]:
            results[name] = whisper(models / "openai" / name)
    write("distributions", results)


if __name__ == "__main__":
    main()
