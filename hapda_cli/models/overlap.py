"""How much of a text survives in another: all that DNA-GPT and Raidar keep of what a model wrote."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import snowballstemmer
from rapidfuzz import fuzz

from hapda_cli.records import Array

_LONGEST_GRAM = 25


def _grams(words: Sequence[str], length: int) -> Iterable[tuple[str, ...]]:
    return zip(*(words[offset:] for offset in range(length)), strict=False)


def _stems(text: str) -> list[str]:
    stem = snowballstemmer.stemmer("porter").stemWord
    return [stem(word) if len(word) > 3 else word for word in re.findall("[a-z0-9]+", text.lower())]


def gram_overlaps(original: str, regenerations: Sequence[str]) -> Array:
    """DNA-GPT's o(k, g): a row for each regeneration that has words, a column for each g from 1."""
    words, others = _stems(original), list(filter(None, map(_stems, regenerations)))
    overlaps = np.zeros((len(others), _LONGEST_GRAM), np.float32)
    for length in range(1, _LONGEST_GRAM + 1):
        own = Counter(_grams(words, length))
        for row, other in zip(overlaps, others, strict=True):
            shared = (own & Counter(_grams(other, length))).total()
            row[length - 1] = shared / (max(1, own.total()) * len(other))
        if not overlaps[:, length - 1].any():
            break
    return overlaps


def similarities(original: str, rewrite: str) -> list[float]:
    """Raidar's features, each from 0 to 1: shared 1- to 4-grams, and two character similarities."""
    words, others = original.lower().split(), rewrite.lower().split()
    shared = [len(set(_grams(words, n)) & set(_grams(others, n))) / len(words) for n in range(1, 5)]
    return [*shared, fuzz.ratio(original, rewrite) / 100, fuzz.token_set_ratio(original, rewrite) / 100]
