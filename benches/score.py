"""Error rates for [reference, hypothesis, language] rows, as JSON on standard input.

Needs `pip install jiwer whisper-normalizer`.
"""

import json
import sys

import jiwer
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

ENGLISH, BASIC = EnglishTextNormalizer(), BasicTextNormalizer()


def normalise(text: str, language: str) -> str:
    return ENGLISH(text) if language == "en" else BASIC(text)


def rates(rows: list[list[str]]) -> dict[str, float]:
    references = [normalise(reference, language) for reference, _, language in rows]
    hypotheses = [normalise(hypothesis, language) for _, hypothesis, language in rows]
    return {
        "WER": round(100 * jiwer.wer(references, hypotheses), 2),
        "CER": round(100 * jiwer.cer(references, hypotheses), 2),
    }


spoken = [row for row in json.load(sys.stdin) if row[0]]
print(json.dumps(rates(spoken) if spoken else {}))
