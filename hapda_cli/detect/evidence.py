"""One text's statistics, by the role of the pass that made them."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np

from hapda_cli.records import Array, Stats

T = TypeVar("T")

# Roles whose statistics are per token, so that any stretch of the text can be scored alone.
PER_TOKEN_ROLES = frozenset({"proxy", "cross", "pair", "reference", "encoder"})
_PER_TEXT_COLUMNS = ("vocabulary_size", "window_end", "window_vector")


class Evidence:
    def __init__(self, stats: Mapping[str, Stats]) -> None:
        self._stats = stats
        self._shared: dict[Hashable, Any] = {}

    def __getitem__(self, role: str) -> Stats:
        return self._stats[role]

    def __contains__(self, role: str) -> bool:
        return role in self._stats

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A value that several detectors use, computed once."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    def within(self, start: int, end: int) -> "Evidence":
        """The tokens that end inside the characters from `start` to `end`."""
        selected = {}
        for role in PER_TOKEN_ROLES & self._stats.keys():
            ends = self._stats[role]["end"]
            tokens = slice(*ends.searchsorted(np.array([start, end], ends.dtype), "right"))
            selected[role] = {
                name: column if name in _PER_TEXT_COLUMNS else column[tokens]
                for name, column in self._stats[role].items()
            }
        return Evidence(selected)


def mean(values: Array) -> float:
    """In float64, since detectors subtract close values. NaN if there are none."""
    return ratio(float(np.add.reduce(values, dtype=np.float64)), len(values))


def ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else np.nan
