"""Writes transformers' results for the random Parakeet models, and for the real ones.

    pip install torch "transformers>=5.6"
    python tests/reference/make_parakeet_fixtures.py MODELS

The other scripts pin an older transformers, so this one needs an environment of its own. MODELS is the
folder that `npm test -- speech-models` downloads to. Node.js and ffmpeg must be on the path.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import ParakeetFeatureExtractor, ParakeetForCTC, ParakeetForTDT

ROOT = Path(__file__).resolve().parents[2]
RATE = 16_000
SAMPLED = 120
REAL = {"tdt": "nvidia/parakeet-tdt-0.6b-v3", "ctc": "nvidia/parakeet-ctc-0.6b"}


def phrase(samples: int) -> np.ndarray:
    """A clip that needs no decoder, repeated to a length."""
    once = np.fromfile(ROOT / "crates/models/src/whisper/padding.pcm", "<i2")
    return np.resize(once.astype(np.float32) / 32768, samples)


def sentences() -> np.ndarray:
    command = ["ffmpeg", "-v", "error", "-i", str(ROOT / "tests/reference/sentences.ogg")]
    command += ["-ac", "1", "-ar", str(RATE), "-f", "f32le", "-"]
    return np.frombuffer(subprocess.check_output(command), "<f4").copy()


def sampled(table: torch.Tensor) -> dict[str, Any]:
    values = table.flatten().tolist()
    indices = np.linspace(0, len(values) - 1, SAMPLED).astype(int).tolist()
    picked = [float(f"{values[index]:.6g}") for index in indices]
    return {"length": len(values), "indices": indices, "values": picked}


def case(model: Any, samples: np.ndarray) -> dict[str, Any]:
    """The projected output of the encoder, and each greedy token with its first frame."""
    extractor = ParakeetFeatureExtractor(feature_size=model.config.encoder_config.num_mel_bins)
    inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt")
    frames = int(model._get_subsampling_output_length(inputs.attention_mask.sum(-1)))
    if isinstance(model, ParakeetForCTC):
        encoded, blank = model(**inputs).logits, model.config.pad_token_id
        path = model.generate(**inputs)[0].tolist()
        steps = [(it, at) for at, it in enumerate(path) if at == 0 or it != path[at - 1]]
    else:
        encoded, blank = model.get_audio_features(**inputs).pooler_output, model.config.blank_token_id
        suppressed = range(model.config.vocab_size, model.joint.head.out_features)
        output = model.generate(
            **inputs, decoder_start_token_id=blank, suppress_tokens=list(suppressed), eos_token_id=None
        )
        starts = output.durations[0].cumsum(0) - output.durations[0]
        steps = list(zip(output.sequences[0].tolist(), starts.tolist()))
    emitted = [step for step in steps if step[0] != blank]
    return {"samples": len(samples), "encoded": sampled(encoded[0, :frames]), "emitted": emitted}


def cases(name: str, folder: Path, clips: list[np.ndarray]) -> list[dict[str, Any]]:
    kind = ParakeetForCTC if name == "ctc" else ParakeetForTDT
    model = kind.from_pretrained(folder, dtype=torch.float32).eval()
    return [case(model, samples) for samples in clips]


def main() -> None:
    models, fixture = Path(sys.argv[1]), {}
    # The shortest that can be normalized, a few frames, and several chunks of the subsampling.
    clips = [phrase(samples) for samples in [500, 9_000, 107_777]]
    with tempfile.TemporaryDirectory() as root, torch.inference_mode():
        subprocess.run(["node", ROOT / "tests/support/random-parakeet.mjs", root], check=True)
        for name, real in REAL.items():
            fixture[name] = cases(name, Path(root) / name, clips)
            fixture[real] = cases(name, models / real, [sentences()])
    text = json.dumps(fixture, separators=(",", ":"))
    (ROOT / "tests/reference/fixtures/parakeet.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
