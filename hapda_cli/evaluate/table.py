"""Labelled scores, one row for each text: all that the metrics know about a benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from hapda_cli.records import Array

# The value of a column in a row that does not have it.
NO_VALUE = "none"


@dataclass(frozen=True)
class ScoreTable:
    is_machine: Array
    # Numbers from 0. Rows that stem from one human text share one, and are resampled together.
    group: Array
    # Equal for rows with equal text.
    text: Array
    undecided: Array
    failed: Array
    # By detector. Higher is more machine-like, and NaN is no score.
    scores: Mapping[str, Array]
    # By detector that a calibration covers: 1 flagged, 0 not flagged, NaN not judged.
    flags: Mapping[str, Array] = field(default_factory=dict)
    # Strings to slice by: domain, generator, length and so on.
    columns: Mapping[str, Array] = field(default_factory=dict)

    @property
    def rows(self) -> Array:
        return np.arange(len(self.is_machine))

    def column(self, name: str) -> Array:
        return self.columns[name] if name in self.columns else np.full(len(self.is_machine), NO_VALUE)

    def by_label(self, rows: Array) -> tuple[Array, Array]:
        """The human and the machine rows among `rows`."""
        is_machine = self.is_machine[rows]
        return rows[~is_machine], rows[is_machine]

    def scored(self, detector: str, rows: Array) -> Array:
        return rows[~np.isnan(self.scores[detector][rows])]

    def distinct(self, rows: Array) -> Array:
        """The first of `rows` to hold each text."""
        return rows[np.unique(self.text[rows], return_index=True)[1]]
