"""A text under revision. A traced draft also remembers where each character came from."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeAlias

Edit: TypeAlias = tuple[int, int, str]
Replacement: TypeAlias = str | Callable[[re.Match[str]], str]

_LOOSE_SPACE = re.compile(r"\s{2,}|[^\S ]")
_OUTER_SPACE = re.compile(r"\A | \Z")


class Draft:
    def __init__(self, text: str) -> None:
        self.text = text
        self.set_aside: Counter[str] = Counter()
        self.disguised = 0

    def edit(self, edits: Iterable[Edit]) -> None:
        """Replace spans, given in order and without overlap."""
        pieces: list[str] = []
        done = 0
        for start, end, new in edits:
            pieces += (self.text[done:start], new)
            done = end
        self.text = "".join(pieces) + self.text[done:]

    def sub(self, pattern: re.Pattern[str], new: Replacement) -> None:
        """Replace every match. A string replacement must hold no backslash."""
        self.text = pattern.sub(new, self.text)

    def collapse_spaces(self) -> None:
        self.text = " ".join(self.text.split())

    def drop(self, pattern: re.Pattern[str], kind: str) -> None:
        """Set every match aside."""

        def count(match: re.Match[str]) -> str:
            self.set_aside[kind] += count_words(match[0])
            return " "

        self.sub(pattern, count)


class TracedDraft(Draft):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.starts = array("i", range(len(text)))
        self.ends = array("i", range(1, len(text) + 1))

    def edit(self, edits: Iterable[Edit]) -> None:
        edits = list(edits)
        starts, ends, done = array("i"), array("i"), 0
        for start, end, new in edits:
            if len(new) == end - start:
                continue  # character for character, so every position stands
            starts += self.starts[done:start]
            ends += self.ends[done:start]
            starts.extend([self.starts[start]] * len(new))
            ends.extend([self.ends[end - 1]] * len(new))
            done = end
        self.starts, self.ends = starts + self.starts[done:], ends + self.ends[done:]
        super().edit(edits)

    def sub(self, pattern: re.Pattern[str], new: Replacement) -> None:
        self.edit((*m.span(), new if isinstance(new, str) else new(m)) for m in pattern.finditer(self.text))

    def collapse_spaces(self) -> None:
        self.sub(_LOOSE_SPACE, " ")
        self.sub(_OUTER_SPACE, "")


def count_words(text: str) -> int:
    """Words, not counting the bars of a table or free-standing dashes."""
    tokens = text.split()
    return len(tokens) - tokens.count("-") - tokens.count("|")
