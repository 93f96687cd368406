"""Conformal p-values among human texts of similar length."""

import math
from functools import cached_property
from statistics import NormalDist

import numpy as np

from hapda_cli.records import Array

_MOST_BANDS = 5
# Beyond this many of the highest human scores, ranks are too coarse and a fitted tail takes over.
_TAIL_ANCHOR = 10
_NORMAL = NormalDist()


def texts_needed(fpr: float) -> int:
    """With n human texts the smallest p-value is 1 / (n + 1)."""
    return math.ceil(round(1 / fpr, 9)) - 1


class HumanScores:
    """One detector's scores on human text, in bands of length that are each large enough for the rate."""

    def __init__(self, words: Array, scores: Array, fpr: float) -> None:
        known = np.isfinite(scores)
        words, scores = words[known], scores[known]
        # Scores spread more on shorter text, so the rate would not hold far below the sample's lengths.
        self.fewest_words = int(0.8 * np.quantile(words, 0.05))
        smallest_band = max(2 * texts_needed(fpr), 100)
        for count in range(max(1, min(_MOST_BANDS, len(scores) // smallest_band)), 0, -1):
            self._edges = np.quantile(words, np.arange(1, count) / count)
            bands = np.searchsorted(self._edges, words)
            self._bands = [np.sort(scores[bands == band]) for band in range(count)]
            if min(map(len, self._bands)) >= smallest_band / 2:
                break

    @cached_property
    def _spreads(self) -> list[float]:
        return [_tail_spread(band) for band in self._bands]

    def _band(self, words: int) -> Array:
        return self._bands[self._edges.searchsorted(words)]

    def p_value(self, score: float, words: int) -> float:
        band = self._band(words)
        return (1 + len(band) - int(band.searchsorted(score))) / (len(band) + 1)

    def tail_p_value(self, score: float, words: int) -> float:
        """As `p_value`, but it goes on falling past the highest human scores, along a normal tail.

        The best of a long document's many passages must clear a bar that no sample's ranks can resolve.
        """
        band = self._band(words)
        anchor = min(_TAIL_ANCHOR, len(band))
        if score <= band[-anchor] or (spread := self._spreads[self._edges.searchsorted(words)]) <= 0:
            return self.p_value(score, words)
        deviate = _NORMAL.inv_cdf(anchor / (len(band) + 1)) - (score - band[-anchor]) / spread
        return max(_NORMAL.cdf(deviate), (len(band) - int(band.searchsorted(score))) / (len(band) + 1))


def _tail_spread(band: Array) -> float:
    """The slope of the highest tenth of the scores against their normal quantiles."""
    top = band[-max(2 * _TAIL_ANCHOR, len(band) // 10) :]
    quantiles = [-_NORMAL.inv_cdf(rank / (len(band) + 1)) for rank in range(len(top), 0, -1)]
    return float(np.polyfit(quantiles, top, 1)[0]) if len(top) > 1 and top[0] < top[-1] else 0.0
