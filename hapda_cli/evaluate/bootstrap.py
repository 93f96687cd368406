"""Resampling by group. A resample is a weight for each group, so scores are sorted only once."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from hapda_cli.records import Array

# By metric: its value on the data as they are, followed by its value in each resample.
Estimates: TypeAlias = "dict[str, Array]"
# From weights, a row for each group and a column for each resample, to each metric in each column.
Statistic: TypeAlias = Callable[[Array], Estimates]

CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2
# Rows times resamples worked on at once. It bounds memory, and small tables stay in the CPU's cache.
_BLOCK_CELLS = 2_000_000
_FEWEST_COLUMNS = 8


class Bootstrap:
    """One fixed set of resamples. Every metric uses the same set, so their differences are paired."""

    def __init__(self, groups: int, resamples: int) -> None:
        # Freeing one large block makes glibc keep smaller ones for reuse. Otherwise every temporary
        # array is faulted in afresh, which took longer than the arithmetic.
        np.empty(30 << 20, np.uint8)
        generator = np.random.default_rng(0)
        self._ones = np.ones((groups, 1))
        self.weights = np.empty((groups, resamples), np.uint8)
        for column in self.weights.T:
            column[:] = np.bincount(generator.integers(groups, size=groups), minlength=groups)

    def blocks(self, rows: int) -> Iterator[tuple[slice, Array]]:
        """The weights a few columns at a time, each with its place in an estimate."""
        yield slice(0, 1), self._ones
        width = max(_BLOCK_CELLS // max(rows, 1), _FEWEST_COLUMNS)
        for start in range(0, self.weights.shape[1], width):
            yield slice(1 + start, 1 + start + width), self.weights[:, start : start + width]

    def estimate(self, statistic: Statistic, rows: int) -> Estimates:
        parts = [statistic(weights) for _, weights in self.blocks(rows)]
        return {metric: np.concatenate([part[metric] for part in parts]) for metric in parts[0]}


def row_weights(weights: Array, groups: Array) -> Array:
    """Each row's weight in each resample: float64 for the data as they are, float32 for resamples."""
    return weights[groups].astype(np.result_type(weights, np.float32), copy=False)


def interval(estimate: Array) -> tuple[float, float] | None:
    """The percentile interval of one metric's resamples."""
    values = np.sort(estimate[1:][~np.isnan(estimate[1:])])
    if not len(values):
        return None
    outside = int(TAIL * len(values))
    return float(values[outside]), float(values[-1 - outside])
