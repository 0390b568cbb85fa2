"""Error rates for [reference, hypothesis, language] rows, as JSON on standard input.

Words that are deleted in runs of five or more are also counted: a rate hides a lost sentence.
Needs `pip install jiwer whisper-normalizer`.
"""

import json
import sys

import jiwer
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

ENGLISH, BASIC = EnglishTextNormalizer(), BasicTextNormalizer()
LOST_RUN = 5


def normalize(text: str, language: str) -> str:
    return ENGLISH(text) if language == "en" else BASIC(text)


def rates(rows: list[list[str]]) -> dict[str, float]:
    references = [normalize(reference, language) for reference, _, language in rows]
    hypotheses = [normalize(hypothesis, language) for _, hypothesis, language in rows]
    words = jiwer.process_words(references, hypotheses)
    deletions = [it for chunks in words.alignments for it in chunks if it.type == "delete"]
    runs = [it.ref_end_idx - it.ref_start_idx for it in deletions]
    return {
        "WER": round(100 * words.wer, 2),
        "lost runs": sum(run >= LOST_RUN for run in runs),
        "words in them": sum(run for run in runs if run >= LOST_RUN),
        "CER": round(100 * jiwer.cer(references, hypotheses), 2),
    }


if __name__ == "__main__":
    spoken = [row for row in json.load(sys.stdin) if row[0]]
    print(json.dumps(rates(spoken) if spoken else {}))
