"""Several signals as one score, which is high when the evidence for any kind of machine text is strong."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hapda_cli.detect.evidence import Evidence
from hapda_cli.detect.registry import Detector
from hapda_cli.detect.signals import SIGNALS
from hapda_cli.records import Array


@dataclass(frozen=True)
class Combination:
    """An expert gives the log-odds of one kind of machine text: a bias, then a weight for each signal."""

    signals: list[str]
    experts: dict[str, list[float]]
    # Short digests of the texts that it was fitted on.
    seen: str = field(default="", repr=False)

    def combine(self, values: Array) -> Array:
        """The log of the experts' mean odds, for signals along the last axis."""
        weights = np.array(list(self.experts.values()))
        return np.logaddexp.reduce(values @ weights[:, 1:].T + weights[:, 0], axis=-1) - math.log(
            len(weights)
        )

    def detector(self) -> Detector:
        def score(evidence: Evidence) -> float:
            values = signal_values(self.signals, evidence)
            return float(self.combine(values)) if np.isfinite(values).all() else np.nan

        return Detector("default", needs_of(self.signals), score, "hapda")


def needs_of(signals: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(role for name in signals for role in SIGNALS[name].needs))


def signal_values(signals: Sequence[str], evidence: Evidence) -> Array:
    return np.array([SIGNALS[name].score(evidence) for name in signals])
