"""Writes the PyTorch results that crates/whisper/tests/reference.rs checks against.

    pip install -r tests/reference/requirements.txt
    python tests/reference/make_fixtures.py MODELS

MODELS is the folder that `npm test -- native` downloads to: `models` in Sotto's cache. Node.js and
ffmpeg must be on the path. Run this again when the speech clips or the random checkpoints change.
"""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import torch
from tokenizers import Tokenizer
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

Samples = npt.NDArray[np.float32]
Json = dict[str, Any]
Model = WhisperForConditionalGeneration

ROOT = Path(__file__).resolve().parents[2]
RATE = 16_000
POSITION = 320
SAMPLED = 160
TEXTS = [
    "",
    " Hello, world! It's 3:45pm; they'll've paid $1,234.50.",
    "  two spaces,\ttabs\n\nand a trailing one ",
    "I'M SHOUTING, DON'T",
    " Grüße aus Köln, señor. Ça va? e\u0301",
    "今天天气很好。こんにちは 안녕하세요",
    " Привет, мир! مرحبا नमस्ते ๑๒๓",
    " 👩‍👩‍👧 🎉\u00a0♪♪",
    "<|endoftext|> and <|en|> stay text",
]
CONTROLS = ["<|endoftext|>", "<|startoftranscript|>", "<|de|>", "<|notimestamps|>"]


def phrase() -> Samples:
    """A clip that needs no decoder, so its samples are the same everywhere."""
    samples = np.fromfile(ROOT / "crates/whisper/src/padding.pcm", "<i2")
    return samples.astype(np.float32) / 32768


def sentences() -> Samples:
    """Synthesised speech, at the loudness that `sotto_audio::levelled` gives it."""
    command = ["ffmpeg", "-v", "error", "-i", str(ROOT / "tests/reference/sentences.ogg")]
    command += ["-ac", "1", "-ar", str(RATE), "-f", "f32le", "-"]
    samples = np.frombuffer(subprocess.check_output(command), "<f4")
    stretch = RATE // 10
    energy = np.add.reduceat(samples**2, range(0, len(samples), stretch)).max()
    return samples * np.float32(0.15 / np.sqrt(energy / stretch))


def log_mel(samples: Samples, bins: int, seconds: int) -> torch.Tensor:
    extractor = WhisperFeatureExtractor(feature_size=bins, chunk_length=seconds)
    return extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features


def features(model: Model, samples: Samples) -> torch.Tensor:
    seconds = model.config.max_source_positions * POSITION // RATE
    return log_mel(samples, model.config.num_mel_bins, seconds)


def sampled(table: torch.Tensor, favoured: list[int]) -> Json:
    """Some values of a table: its corners, the `favoured` indices, and others at random."""
    values, columns = table.flatten().tolist(), table.shape[1]
    corners = [0, columns - 1, len(values) - columns, len(values) - 1]
    others = random.Random(0).sample(range(len(values)), SAMPLED - len(favoured))
    indices = sorted({*corners, *favoured, *others})
    return {
        "length": len(values),
        "indices": indices,
        "values": [float(f"{values[index]:.7g}") for index in indices],
    }


def favouring_speech(table: torch.Tensor, rows: int) -> Json:
    """Half of the values come from the first `rows`, since the rest may be padding."""
    return sampled(table, random.Random(1).sample(range(rows * table.shape[1]), SAMPLED // 2))


def mel_cases() -> list[Json]:
    cases = []
    for bins, length in itertools.product([80, 128], [len(phrase()), 30 * RATE]):
        table = log_mel(np.resize(phrase(), length), bins, 30)[0].T
        mel = favouring_speech(table, 2 * length // POSITION)
        cases.append({"bins": bins, "samples": length, "mel": mel})
    return cases


def network(model: Model, tokens: list[int]) -> Json:
    """The encoder's output for the phrase, and the logits that follow each of `tokens`."""
    result = model(features(model, phrase()), decoder_input_ids=torch.tensor([tokens]))
    logits = result.logits[0]
    best = [row * logits.shape[1] + token for row, token in enumerate(logits.argmax(1).tolist())]
    encoded = result.encoder_last_hidden_state[0]
    return {
        "encoder": favouring_speech(encoded, len(phrase()) // POSITION),
        "tokens": tokens,
        "logits": sampled(logits, best),
    }


def greedy(model: Model, samples: Samples, timestamps: bool) -> list[int]:
    """Every token of one window, from the start token on. The language is detected."""
    task = {"task": "transcribe"} if model.generation_config.is_multilingual else {}
    result = model.generate(
        features(model, samples),
        return_timestamps=timestamps,
        return_dict_in_generate=True,
        force_unique_generate_call=True,
        **task,
    )
    return result["sequences"][0].tolist()


def real_model(folder: Path) -> Json:
    model = Model.from_pretrained(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    return {
        "network": network(model, greedy(model, phrase(), True)),
        "greedy": greedy(model, sentences(), False),
        "greedy_with_timestamps": greedy(model, sentences(), True),
        "texts": {text: tokenizer.encode(text, add_special_tokens=False).ids for text in TEXTS},
        "controls": {spelling: tokenizer.token_to_id(spelling) for spelling in CONTROLS},
    }


def random_models() -> Json:
    results = {}
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["node", ROOT / "tests/support/random-whisper.mjs", root], check=True)
        for folder in sorted(Path(root).iterdir()):
            model = Model.from_pretrained(folder, torch_dtype=torch.float32)
            size, positions = model.config.vocab_size, model.config.max_target_positions
            results[folder.name] = network(model, random.Random(2).sample(range(size), positions))
    return results


def write(name: str, fixture: Json | list[Json]) -> None:
    text = json.dumps(fixture, separators=(",", ":"), ensure_ascii=False)
    (ROOT / f"tests/reference/fixtures/{name}.json").write_text(text + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes tests/reference/fixtures.")
    parser.add_argument("models", type=Path, help="the folder that holds openai/whisper-tiny")
    models = parser.parse_args().models
    with torch.inference_mode():
        write("log-mel", mel_cases())
        write("random", random_models())
        for name in ["whisper-tiny", "whisper-tiny.en"]:
            write(name, real_model(models / "openai" / name))


if __name__ == "__main__":
    main()
