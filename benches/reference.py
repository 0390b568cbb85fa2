"""The error rates of transformers in PyTorch, to set beside `npm run bench -- accuracy`.

    python benches/reference.py MODEL FOLDER...

It decodes greedily at f32 on full windows, and past 30 s by sequential long-form decoding. It needs
ffmpeg, tests/reference/requirements.txt and what score.py needs. Parakeet TDT needs transformers 5.6 or
later instead, and takes each clip whole.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from score import rates
from transformers import AutoModel, AutoProcessor, WhisperForConditionalGeneration

RATE = 16_000

name, *folders = sys.argv[1:]
is_parakeet = "parakeet" in name
model = (AutoModel if is_parakeet else WhisperForConditionalGeneration).from_pretrained(name).float()
processor = AutoProcessor.from_pretrained(name)


def transcribe(path: Path, language: str) -> str:
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-ac", "1", "-ar", str(RATE), "-f", "f32le"]
    samples = np.frombuffer(subprocess.check_output([*command, "-"]), "<f4")
    if is_parakeet:
        output = model.generate(**processor(samples, sampling_rate=RATE, return_tensors="pt"))
        return processor.decode(output.sequences[0], skip_special_tokens=True)
    is_long = len(samples) > 30 * RATE
    whole = {"truncation": False, "padding": "longest", "return_attention_mask": True}
    inputs = processor(samples, sampling_rate=RATE, return_tensors="pt", **(whole if is_long else {}))
    tokens = model.generate(**inputs, language=language, task="transcribe", return_timestamps=is_long)
    return processor.decode(tokens[0], skip_special_tokens=True)


rows = []
for folder in map(Path, folders):
    for clip in map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines()):
        rows.append([clip["text"], transcribe(folder / clip["file"], clip["language"]), clip["language"]])
        print(clip["file"], rates(rows[-1:]), flush=True)
print("all", rates(rows))
