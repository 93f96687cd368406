"""Undo letters of other scripts that stand in for Latin ones, and leave real Cyrillic and Greek alone."""

import re
import unicodedata
from collections import Counter
from functools import cache

from .draft import Draft, Edit

# IPA, Greek, Cyrillic, Armenian, Cherokee, Coptic and Lisu.
_OTHER_SCRIPT = re.compile("[\u0251\u0261\u0370-\u058f\u13a0-\u13ff\u1f00-\u1fff\u2c80-\u2cff\ua4d0-\ua4ff]")
# Symbols of science and phonetics, which honest English uses alone or beside capitals.
_SYMBOLS = frozenset("\u0251\u0261\u03b1\u03b3\u03b9\u03bd\u03c1\u03c3\u03c5")
_LETTER = re.compile(r"[^\W\d_]")
# A word that is not all ASCII.
_SUSPECT = re.compile(r"(?<![^\W\d_])[a-zA-Z]*+[^\W\d_]++")


@cache
def _latin_twin(letter: str) -> str | None:
    from confusable_homoglyphs.confusables import confusables_data

    twins = [entry["c"] for entry in confusables_data.get(letter, ())]
    twin = next((c for c in twins if len(c) == 1 and c.isascii() and c.isalpha()), None)
    # Unicode files every plain upright stroke under the small L.
    return "I" if twin == "l" and unicodedata.category(letter) != "Ll" else twin


def _is_foreign(word: str, genuine: set[str], others: set[str]) -> bool:
    if genuine.isdisjoint(word):
        return False
    return (len(word) > 1 and others.issuperset(word)) or sum(c in genuine for c in word) > 1


def undo_lookalikes(draft: Draft, present: str) -> None:
    """`present` holds at least every non-ASCII character of the text."""
    others = set(_OTHER_SCRIPT.findall(present))
    twins = {letter: twin for letter in others if (twin := _latin_twin(letter))}
    if not twins:
        return
    genuine = others - twins.keys()
    counts = Counter(draft.text)
    if sum(counts[c] for c in genuine) > sum(n for c, n in counts.items() if c.isascii() and c.isalpha()):
        return

    words = list(_SUSPECT.finditer(draft.text))
    foreign = [_is_foreign(word[0], genuine, others) for word in words]
    # A word made only of look-alikes belongs to the script of the word beside it.
    for order in (range(1, len(words)), range(len(words) - 2, -1, -1)):
        for index in order:
            if foreign[index - order.step] and others.issuperset(words[index][0]):
                left, right = sorted((index, index - order.step))
                foreign[index] |= not _LETTER.search(draft.text, words[left].end(), words[right].start())

    edits: list[Edit] = []
    for word, is_foreign in zip(words, foreign, strict=True):
        if is_foreign:
            continue
        in_ordinary_word = sum(c.islower() and c not in _SYMBOLS for c in word[0]) >= 2
        edits += [
            (at, at + 1, twins[letter])
            for at, letter in enumerate(word[0], word.start())
            if letter in twins and (in_ordinary_word or letter not in _SYMBOLS)
        ]
    draft.disguised += len(edits)
    draft.edit(edits)
