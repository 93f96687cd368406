"""One self-contained page of results, to hand to a colleague."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hapda_cli.evaluate import wording
from hapda_cli.evaluate.templating import render
from hapda_cli.records import Passage, Result

# The share of a passage's tokens that are shown as its strongest.
_STRONG_SHARE = 0.15


class Piece(NamedTuple):
    """A token with its evidence, or unscored text with none."""

    text: str
    evidence: float | None = None
    strong: bool = False


class Stretch(NamedTuple):
    """A flagged passage with its number, or the text between two."""

    passage: int | None
    pieces: list[Piece]


def render_page(results: Sequence[Result], fpr: float) -> str:
    """The page, strongest evidence first. It runs no script and fetches nothing."""
    return render(
        "results.html",
        results=sorted(results, key=wording.strongest_first),
        counts=Counter(result.verdict for result in results),
        fpr=fpr,
        stretches=stretches,
    )


def stretches(result: Result) -> Iterator[Stretch]:
    """The whole original text, cut at the edges of its passages and tokens."""
    text, tokens = result.document.text, _merge_overlaps(result.tokens)
    starts, ends = [token.start for token in tokens], [token.end for token in tokens]

    def pieces(start: int, end: int) -> list[Piece]:
        inside = tokens[bisect_right(ends, start) : bisect_left(starts, end)]
        values = sorted(token.score for token in inside)
        bar = values[int(len(values) * (1 - _STRONG_SHARE))] if values else 0
        found = []
        for token in inside:
            first, last = max(token.start, start), min(token.end, end)
            found += [Piece(text[start:first]), Piece(text[first:last], token.score, token.score >= bar > 0)]
            start = last
        return [piece for piece in (*found, Piece(text[start:end])) if piece.text]

    position = 0
    for number, passage in enumerate(result.passages, 1):
        yield Stretch(None, pieces(position, passage.start))
        yield Stretch(number, pieces(passage.start, passage.end))
        position = passage.end
    yield Stretch(None, pieces(position, len(text)))


def _merge_overlaps(tokens: Sequence[Passage]) -> list[Passage]:
    # A character that takes several tokens is shown once, with their evidence summed.
    merged: list[Passage] = []
    for token in tokens:
        if merged and token.start < merged[-1].end:
            last = merged.pop()
            token = Passage(last.start, max(last.end, token.end), last.score + token.score)
        merged.append(token)
    return merged
