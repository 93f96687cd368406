"""ROC curves and score distributions, laid out for the SVG template."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hapda_cli.evaluate.metrics import roc
from hapda_cli.evaluate.table import ScoreTable
from hapda_cli.records import Array

_DECADES = 3
_RATES = np.logspace(-_DECADES, 0, 40 * _DECADES + 1)
_BINS = 36


@dataclass(frozen=True)
class Plot:
    """Lines as SVG points, and ticks as (position, label), in a box whose origin is top left."""

    width: int
    height: int
    x_title: str
    y_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: dict[str, str]
    chance: str = ""


def roc_plot(table: ScoreTable, detectors: Sequence[str], width: int, height: int) -> Plot:
    """The false-positive axis is logarithmic, since only its low end is of use."""
    x = np.linspace(0, width, len(_RATES))
    lines = {}
    for detector in detectors:
        human, machine = _scores(table, detector)
        if len(human) and len(machine):
            y = (1 - roc(human, machine, _RATES)) * height
            lines[detector] = _points(x.repeat(2)[1:], y.repeat(2)[:-1])
    return Plot(
        width,
        height,
        "Human texts flagged (false-positive rate)",
        "Machine texts flagged",
        [
            (width * (1 + np.log10(rate) / _DECADES), f"{rate * 100:g}%")
            for rate in (0.001, 0.01, 0.05, 0.2, 1)
        ],
        [(height * (1 - share), f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)],
        lines,
        chance=_points(x, (1 - _RATES) * height),
    )


def distribution_plot(table: ScoreTable, detector: str, width: int, height: int) -> Plot:
    """A histogram for each label. The outermost 0.5% at each end are counted in the end bins."""
    samples = dict(zip(("human", "machine"), _scores(table, detector), strict=True))
    low, high = np.quantile(np.concatenate(list(samples.values())), (0.005, 0.995))
    margin = 0 if high - low > 1e-9 * abs(high) else max(abs(high), 1) / 2
    edges = np.linspace(low - margin, high + margin, _BINS + 1)
    shares = {
        label: np.histogram(scores.clip(low, high), edges)[0] / len(scores)
        for label, scores in samples.items()
        if len(scores)
    }
    top = 1.05 * max(share.max() for share in shares.values())
    x = np.linspace(0, width, _BINS + 1).repeat(2)
    return Plot(
        width,
        height,
        "Score",
        "Share of texts",
        [(width * place, f"{value:.6g}") for place, value in _round_ticks(edges[0], edges[-1])],
        [(height * (1 - place), f"{value * 100:g}%") for place, value in _round_ticks(0, top)],
        {
            label: _points(x, (1 - np.pad(share.repeat(2), 1) / top) * height)
            for label, share in shares.items()
        },
    )


def _scores(table: ScoreTable, detector: str) -> list[Array]:
    return [table.scores[detector][rows] for rows in table.by_label(table.scored(detector, table.rows))]


def _round_ticks(low: float, high: float) -> list[tuple[float, float]]:
    """At most six round values, each after its place from 0 to 1."""
    least = (high - low) / 5
    unit = 10 ** np.floor(np.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    values = [step * count for count in range(int(np.ceil(low / step)), int(np.floor(high / step)) + 1)]
    return [((value - low) / (high - low), value) for value in values]


def _points(x: Array, y: Array) -> str:
    return " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x.tolist(), y.tolist(), strict=True))
