"""Writes the PyTorch results that the tests of Whisper and of crates/audio check against.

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
from silero_vad import load_silero_vad
from tokenizers import Tokenizer
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

Samples = npt.NDArray[np.float32]
Json = dict[str, Any]
Model = WhisperForConditionalGeneration

ROOT = Path(__file__).resolve().parents[2]
RATE = 16_000
POSITION = 320
SAMPLED = 160
# Positions after the sound that are encoded with it, and the multiple that they are rounded up to.
MARGIN, ROW_STEP = 32, 4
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
    samples = np.fromfile(ROOT / "crates/models/src/whisper/padding.pcm", "<i2")
    return samples.astype(np.float32) / 32768


def normalized(samples: Samples) -> Samples:
    """At the loudness that `sotto_audio::normalized` gives."""
    stretch = RATE // 10
    energy = np.add.reduceat(samples**2, range(0, len(samples), stretch)).max()
    return samples * np.float32(0.15 / np.sqrt(energy / stretch))


def sentences() -> Samples:
    """Synthesised speech."""
    command = ["ffmpeg", "-v", "error", "-i", str(ROOT / "tests/reference/sentences.ogg")]
    command += ["-ac", "1", "-ar", str(RATE), "-f", "f32le", "-"]
    return normalized(np.frombuffer(subprocess.check_output(command), "<f4"))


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


def network(
    model: Model, tokens: list[int], samples: Samples | None = None, positions: int | None = None
) -> Json:
    """The encoder's first `positions` for the phrase, and the logits after each of `tokens`."""
    samples = phrase() if samples is None else samples
    mel = features(model, samples)
    if positions:
        # The convolutions pad with zeros where the encoded positions end.
        mel[..., 2 * positions] = 0
    result = model(mel, decoder_input_ids=torch.tensor([tokens]))
    logits = result.logits[0]
    best = [row * logits.shape[1] + token for row, token in enumerate(logits.argmax(1).tolist())]
    encoded = result.encoder_last_hidden_state[0, :positions]
    return {
        "encoder": favouring_speech(encoded, len(samples) // POSITION),
        "tokens": tokens,
        "logits": sampled(logits, best),
    }


def stored_padding(model: Model, tokens: list[int]) -> Json:
    """As `network`, for the phrase backwards and twice over, which attends to stored padding.

    transformers encodes whole windows here. Hooks swap the keys, values and output of the padding's
    positions for those that they had after the phrase.
    """
    samples, encoder = np.tile(phrase()[::-1], 2), model.model.encoder
    own = -(-(-(-len(samples) // POSITION) + MARGIN) // ROW_STEP) * ROW_STEP
    swapped = [part for it in encoder.layers for part in (it.self_attn.k_proj, it.self_attn.v_proj)]
    stored: dict[torch.nn.Module, torch.Tensor] = {}

    def swap(module: torch.nn.Module, _: object, output: torch.Tensor) -> torch.Tensor:
        return torch.cat([output[:, :own], stored.setdefault(module, output)[:, own:]], 1)

    hooks = [module.register_forward_hook(swap) for module in [*swapped, encoder.layer_norm]]
    encoder(features(model, normalized(phrase())))
    result = network(model, tokens, samples, own)
    for hook in hooks:
        hook.remove()
    return result


def voice() -> list[float]:
    """Silero VAD's probability for each frame of the phrase, in and out of silence."""
    samples = np.pad(phrase(), (8 * 512, 16 * 512 - len(phrase()) % 512))
    probabilities = load_silero_vad().audio_forward(torch.from_numpy(samples)[None], RATE)
    return [round(probability, 4) for probability in probabilities[0].tolist()]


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
    tokens = greedy(model, phrase(), True)
    return {
        "network": network(model, tokens),
        "stored_padding": stored_padding(model, tokens),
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


def write(name: str, fixture: Json | list[Json] | list[float]) -> None:
    text = json.dumps(fixture, separators=(",", ":"), ensure_ascii=False)
    (ROOT / f"tests/reference/fixtures/{name}.json").write_text(text + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes tests/reference/fixtures.")
    parser.add_argument("models", type=Path, help="the folder that holds openai/whisper-tiny")
    models = parser.parse_args().models
    with torch.inference_mode():
        write("log-mel", mel_cases())
        write("voice", voice())
        write("random", random_models())
        for name in ["whisper-tiny", "whisper-tiny.en"]:
            write(name, real_model(models / "openai" / name))


if __name__ == "__main__":
    main()
