"""Finding and replacing a text's words, and the word lists of the attacks."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import TypeAlias

# Where a word starts and ends.
Span: TypeAlias = tuple[int, int]

WORD = re.compile(r"[^\W\d_]+(?:['\u2019][^\W\d_]+)*")


def word_spans(text: str) -> list[Span]:
    return [match.span() for match in WORD.finditer(text)]


def content_spans(text: str) -> list[Span]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return [(a, b) for a, b in word_spans(text) if b - a > 1 and text[a:b].lower() not in ENGLISH_STOP_WORDS]


def edited(text: str, edits: Mapping[Span, str]) -> str:
    parts, position = [], 0
    for (start, end), new in sorted(edits.items()):
        parts += [text[position:start], new]
        position = end
    return "".join(parts) + text[position:]


def cased_like(word: str, new: str) -> str:
    return new.capitalize() if word[0].isupper() else new


@cache
def word_list(name: str) -> dict[str, str]:
    """The `word:replacement` entries of a list beside this file."""
    entries = files(__package__).joinpath(f"{name}.txt").read_text("utf-8").split()
    return dict(entry.split(":") for entry in entries)
