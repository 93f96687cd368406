"""RAID's attacks, at RAID's rates. Those that need a model are given what it said."""

import re
from collections.abc import Callable, Mapping
from random import Random

import numpy as np

from hapda_cli.evaluate.attacks.words import WORD, Span, cased_like, edited, word_list, word_spans
from hapda_cli.records import Stats

HOMOGLYPHS = {
    **dict(zip("aceiopxy", "\u0430\u0441\u0435\u0456\u043e\u0440\u0445\u0443", strict=True)),
    "A": "\u0410\u0391",
    "B": "\u0412\u0392",
    "C": "\u0421",
    "E": "\u0415\u0395",
    "H": "\u041d\u0397",
    "I": "\u0406\u0399",
    "K": "\u041a\u039a",
    "M": "\u041c\u039c",
    "N": "\u039d",
    "O": "\u041e\u039f",
    "P": "\u0420\u03a1",
    "T": "\u0422\u03a4",
    "X": "\u0425\u03a7",
    "Z": "\u0396",
}
_SENTENCE_GAP = re.compile(r"""(?:(?<=[.?!])|(?<=[.?!]["')\u201d]))\s+(?=["'\u201c]?[A-Z])""")


def _change_some(
    pattern: str | re.Pattern[str], rate: float, change: Callable[[str], str], text: str, random: Random
) -> str:
    matches = list(re.finditer(pattern, text))
    return edited(text, {m.span(): change(m[0]) for m in random.sample(matches, int(rate * len(matches)))})


def alternative_spelling(text: str, random: Random) -> str:
    british = word_list("british")
    # A stem takes these endings in both spellings; "laboratory" and "humorous" must stay.
    stems = "|".join(sorted(british, key=len, reverse=True))
    pattern = rf"({stems})(?=(?:s|d|r|ed|ing|al|ally|ism|able|ful|ite|hood)?s?\b)"
    return re.sub(pattern, lambda match: british[match[1]], text)


def article_deletion(text: str, random: Random) -> str:
    return _change_some(r"(?<= )(?:a|an|the) ", 0.5, lambda article: "", text, random)


def homoglyph(text: str, random: Random) -> str:
    return "".join(random.choice(HOMOGLYPHS.get(character, character)) for character in text)


def insert_paragraphs(text: str, random: Random) -> str:
    return _change_some(_SENTENCE_GAP, 0.5, lambda gap: "\n\n", _SENTENCE_GAP.sub(" ", text), random)


def number(text: str, random: Random) -> str:
    def redrawn(digits: str) -> str:
        return re.sub(r"\d", lambda digit: str(random.randrange(10)), digits)

    return _change_some(r"\d+\.?\d*", 0.5, redrawn, text, random)


def upper_lower(text: str, random: Random) -> str:
    return _change_some(WORD, 0.05, lambda word: word[0].swapcase() + word[1:], text, random)


def whitespace(text: str, random: Random) -> str:
    words = text.split(" ")
    for index in random.choices(range(len(words)), k=len(words) // 5):
        words[index] += " "
    return " ".join(words)


def zero_width_space(text: str, random: Random) -> str:
    return "".join(f"{character}\u200b" for character in text)


def perplexity_misspelling(text: str, proxy: Stats) -> str:
    """Misspell up to a fifth of the words, those whose first token the model found likeliest first."""
    wrong, spans = word_list("misspellings"), word_spans(text)
    listed = [(start, end) for start, end in spans if text[start:end].lower() in wrong]
    listed.sort(key=lambda span: -proxy["logprob"][np.searchsorted(proxy["end"], span[0], side="right")])
    words = {span: text[slice(*span)] for span in listed[: len(spans) // 5]}
    return edited(text, {span: cased_like(word, wrong[word.lower()]) for span, word in words.items()})


def synonym(text: str, fills: Mapping[Span, tuple[str, float]]) -> str:
    """Replace up to half the words, those with the likeliest fills first."""
    chosen = sorted(fills, key=lambda span: -fills[span][1])[: len(word_spans(text)) // 2]
    return edited(text, {span: cased_like(text[slice(*span)], fills[span][0]) for span in chosen})


def in_threes(text: str) -> list[str]:
    """The text three sentences at a time, as it is paraphrased."""
    sentences = _SENTENCE_GAP.split(text)
    return [" ".join(sentences[start : start + 3]) for start in range(0, len(sentences), 3)]
