"""Conformal p-values among human texts of similar length."""

import math
from functools import cached_property
from statistics import NormalDist

import numpy as np

from hapda_cli.detect.passages import WINDOW_WORDS
from hapda_cli.records import Array

_MOST_BANDS = 5
# Beyond this many of the highest human scores, ranks are too coarse and a fitted tail takes over.
_TAIL_ANCHOR = 10
# A text stands for a window if their lengths are within this ratio.
_LENGTH_RATIO = 1.5
_NORMAL = NormalDist()


def texts_needed(fpr: float) -> int:
    """With n human texts the smallest p-value is 1 / (n + 1)."""
    return math.ceil(round(1 / fpr, 9)) - 1


class HumanScores:
    """One detector's scores on human text, in bands of length that are each large enough for the rate."""

    def __init__(self, words: Array, scores: Array, fpr: float) -> None:
        known = np.isfinite(scores)
        self._words, self._scores = words, scores = words[known], scores[known]
        # Scores spread more on shorter text, so the rate would not hold far below the sample's lengths.
        self.fewest_words = int(0.8 * np.quantile(words, 0.05))
        self._smallest_band = smallest_band = max(2 * texts_needed(fpr), 100)
        for count in range(max(1, min(_MOST_BANDS, len(scores) // smallest_band)), 0, -1):
            self._edges = np.quantile(words, np.arange(1, count) / count)
            bands = np.searchsorted(self._edges, words)
            self._bands = [np.sort(scores[bands == band]) for band in range(count)]
            if min(map(len, self._bands)) >= smallest_band / 2:
                break

    def p_value(self, score: float, words: int) -> float:
        return _share_as_high(self._bands[self._edges.searchsorted(words)], score)

    @cached_property
    def windows(self) -> "Tail":
        """The texts of about a window's length. One band alone would leave the tail to a few of them."""
        distances = np.abs(np.log(self._words / WINDOW_WORDS))
        count = max(self._smallest_band, int((distances <= math.log(_LENGTH_RATIO)).sum()))
        return Tail(self._scores[np.argsort(distances, kind="stable")[:count]])


class Tail:
    """P-values that go on falling past the highest human scores, along a normal tail.

    The best of a long document's many windows must clear a bar that no sample's ranks can resolve.
    """

    def __init__(self, scores: Array) -> None:
        self._scores = np.sort(scores)
        self._spread = _tail_spread(self._scores)

    def p_value(self, score: float) -> float:
        scores, anchor = self._scores, min(_TAIL_ANCHOR, len(self._scores))
        share, step = _share_as_high(scores, score), 1 / (len(scores) + 1)
        if score <= scores[-anchor] or self._spread <= 0:
            return share
        deviate = _NORMAL.inv_cdf(anchor * step) - (score - scores[-anchor]) / self._spread
        return max(_NORMAL.cdf(deviate), share - step)


def _share_as_high(ascending: Array, score: float) -> float:
    return (1 + len(ascending) - int(ascending.searchsorted(score))) / (len(ascending) + 1)


def _tail_spread(band: Array) -> float:
    """The slope of the highest tenth of the scores against their normal quantiles."""
    top = band[-max(2 * _TAIL_ANCHOR, len(band) // 10) :]
    quantiles = [-_NORMAL.inv_cdf(rank / (len(band) + 1)) for rank in range(len(top), 0, -1)]
    return float(np.polyfit(quantiles, top, 1)[0]) if len(top) > 1 and top[0] < top[-1] else 0.0
