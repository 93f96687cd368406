"""Rejoin words that were broken at the end of a line."""

import re
from collections.abc import Container
from functools import cache

from .draft import Draft

_BROKEN = re.compile(r"-(?<=[^\W_]-)[ \t]*+\n\s*+(?=([^\W_]+))")
_LAST_WORD = re.compile(r"[^\W_]*$")
_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_LONGEST_WORD = 30
# The word list is American.
_BRITISH = {"ise": "ize", "isi": "izi", "isa": "iza", "yse": "yze", "our": "or", "tre": "ter", "lle": "le"}


@cache
def _english_words() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker(language="en").word_frequency.dictionary


def _is_english(word: str) -> bool:
    spellings = (word, *(word.replace(british, american) for british, american in _BRITISH.items()))
    return any(spelling in _english_words() for spelling in spellings)


def rejoin_words(draft: Draft) -> None:
    """Keep the hyphen of "well-known" and drop that of "hyphen-ation"."""
    text = draft.text
    if "\n" not in text or not _BROKEN.search(text):
        return
    used = set(_WORD.findall(text.lower()))

    def joint(match: re.Match[str]) -> str:
        before = _LAST_WORD.search(text, max(0, match.start() - _LONGEST_WORD), match.start())
        assert before
        head, tail = before[0].lower(), match[1]
        if not (head.isalpha() and tail.isalpha() and tail.islower()) or f"{head}-{tail}" in used:
            return "-"
        if head + tail in used or _is_english(head + tail):
            return ""
        if tail in ("and", "or") and not text.startswith("-", match.end(1)):  # "pre- and post-war"
            return "- "
        in_compound = text[before.start() - 1] == "-" or before[0].isupper()
        return "-" if in_compound or (_is_english(head) and _is_english(tail) and len(tail) > 1) else ""

    draft.sub(_BROKEN, joint)
