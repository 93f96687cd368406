"""Stretches of whole sentences: the windows that a long document is judged in, and the passages to mark."""

from dataclasses import dataclass

import numpy as np

from hapda_cli.records import Array, Stats

# A document above this length is judged in windows, since calibration texts are rarely longer.
LONG_WORDS = 450
WINDOW_WORDS = 200
# What a change of author costs, in summed token logits: about a sentence of clear evidence.
_SWITCH_COST = 40.0


@dataclass(frozen=True, slots=True)
class Span:
    """Characters of the canonical text."""

    start: int
    end: int
    words: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


class Sentences:
    def __init__(self, text: str, ends: list[int], words: int) -> None:
        spaces = np.flatnonzero(np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32) == ord(" "))
        if len(spaces) < words / 2:  # A script that is written without spaces.
            spaces = np.linspace(0, len(text), words + 1)[1:-1].astype(int)
        # Text with no full stops still needs places to cut.
        self._bounds = np.array([0, *ends])
        counts = np.searchsorted(spaces, self._bounds)
        cuts = [spaces[counts[i] : counts[i + 1]][50::50] for i in np.flatnonzero(np.diff(counts) > 120)]
        self._bounds = np.unique(np.concatenate([self._bounds, *cuts]))
        self._words_before = np.searchsorted(spaces, self._bounds)
        self._words_before[-1] = len(spaces) + 1

    def _span(self, first: int, last: int) -> Span:
        words = self._words_before[last] - self._words_before[first]
        return Span(int(self._bounds[first]), int(self._bounds[last]), int(words))

    def windows(self) -> list[Span]:
        """Half-overlapping windows, so that a passage of 300 words holds a whole one."""
        total = self._words_before[-1]
        marks = np.linspace(0, total, max(2, round(2 * total / WINDOW_WORDS)) + 1)
        places = np.arange(len(self._bounds))
        nearest = np.interp(marks, self._words_before, places).round().astype(int)
        return [self._span(a, b) for a, b in zip(nearest, nearest[2:], strict=False) if a < b]

    def machine_stretches(self, encoder: Stats) -> list[Span]:
        """The likeliest split into human and machine sentences, by Viterbi over the encoder's logits."""
        running = np.concatenate([[0], np.cumsum(encoder["evidence"], dtype=np.float64)])
        machine = _viterbi(np.diff(running[np.searchsorted(encoder["end"], self._bounds, side="right")]))
        changes = np.flatnonzero(np.diff(machine, prepend=False, append=False))
        return [self._span(first, last) for first, last in changes.reshape(-1, 2)]


def _viterbi(gains: Array) -> Array:
    """With two states, only the lead of the best path ending in `machine` over the other needs keeping."""
    leads, lead = [], 0.0
    for gain in gains.tolist():
        lead = max(-_SWITCH_COST, min(_SWITCH_COST, lead)) + gain
        leads.append(lead)
    states, state = [], lead > 0
    for lead in reversed(leads):
        state = lead > 0 if abs(lead) > _SWITCH_COST else state
        states.append(state)
    return np.array(states[::-1])


def merged(spans: list[Span]) -> list[tuple[int, int]]:
    """The characters that the spans cover, as disjoint ranges in order."""
    ranges: list[tuple[int, int]] = []
    for span in sorted(spans, key=lambda span: span.start):
        if ranges and span.start <= ranges[-1][1]:
            ranges[-1] = (ranges[-1][0], max(ranges[-1][1], span.end))
        else:
            ranges.append((span.start, span.end))
    return ranges
