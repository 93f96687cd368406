"""Rejoin words that were broken at the end of a line."""

import re
from collections.abc import Container
from functools import cache

from .draft import Draft

_BROKEN = re.compile(r"-(?<=[^\W_]-)[ \t]*+\n\s*+(?=([^\W_]+))")
_LAST_WORD = re.compile(r"[^\W_]*$")
_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_LONGEST_WORD = 30


@cache
def _english_words() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker(language="en").word_frequency.dictionary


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
        english = _english_words()
        if head + tail in used or head + tail in english:
            return ""
        if tail in ("and", "or") and not text.startswith("-", match.end(1)):  # "pre- and post-war"
            return "- "
        in_compound = text[before.start() - 1] == "-" or before[0].isupper()
        return "-" if in_compound or (head in english and tail in english and len(tail) > 1) else ""

    draft.sub(_BROKEN, joint)
