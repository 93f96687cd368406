"""From a table of scores to the figures of a report. A pure function: the same table, the same figures."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from hapda_cli.evaluate import metrics
from hapda_cli.evaluate.bootstrap import TAIL, Bootstrap, Estimates, interval
from hapda_cli.evaluate.metrics import RATES, Sample
from hapda_cli.evaluate.raid import DomainThresholds
from hapda_cli.evaluate.slices import cells, slices
from hapda_cli.evaluate.table import ScoreTable
from hapda_cli.records import Array

# A part of report.json. docs/report.md describes the fields.
Figures: TypeAlias = dict[str, Any]

RESAMPLES = 1000
COMPARED = ("auroc", *(f"tpr_at_fpr/{rate}" for rate in RATES))
_RANKING = (*COMPARED, *(f"achieved_fpr/{rate}" for rate in RATES))
_OVERALL_ONLY = ("mean_cell_auroc", "average_precision")
# Resamples of a handful of texts agree with each other, and so would claim a false certainty.
_FEWEST_FOR_INTERVAL = 10


# A resample may lack one label. Its metrics are then NaN, and the interval leaves it out.
@np.errstate(invalid="ignore", divide="ignore")
def measure(
    table: ScoreTable,
    by: Sequence[str] = (),
    cuts: Mapping[int, ScoreTable] | None = None,
    per_domain_thresholds: bool = False,
    resamples: int = RESAMPLES,
) -> Figures:
    """Every detector's figures, overall and in each slice. `cuts` holds the same rows, cut to a length."""
    bootstrap = Bootstrap(int(table.group.max()) + 1, resamples)
    whole = _Measurer(table, bootstrap, per_domain_thresholds)
    sliced = {
        column: {value: whole.section(rows) for value, rows in slices(table, column).items()} for column in by
    }
    if cuts:
        sliced["max_words"] = {
            str(words): _Measurer(cut, bootstrap, per_domain_thresholds).section(cut.rows)
            for words, cut in cuts.items()
        }
    return whole.section(table.rows, overall=True) | {"slices": sliced}


def look_up(figures: Figures | None, path: str) -> Any:
    """The figure at a path such as `tpr_at_fpr/0.01`, or None."""
    for key in path.split("/"):
        figures = figures.get(key) if isinstance(figures, dict) else None
    return figures


class _Measurer:
    def __init__(self, table: ScoreTable, bootstrap: Bootstrap, per_domain_thresholds: bool) -> None:
        self.table, self.bootstrap = table, bootstrap
        self.cells = cells(table)
        self.domain_thresholds = {
            detector: DomainThresholds(table, detector, scored, bootstrap)
            for detector in table.scores
            if per_domain_thresholds and len(scored := table.scored(detector, table.rows))
        }

    def section(self, rows: Array, overall: bool = False) -> Figures:
        table = self.table
        humans, machines = table.by_label(rows)
        scored = {detector: table.scored(detector, rows) for detector in table.scores}
        ranked = {detector: self._ranking(detector, scored[detector], overall) for detector in scored}
        detectors = {}
        for detector, estimates in ranked.items():
            figures = {"scored": len(scored[detector]), "unscored": len(rows) - len(scored[detector])}
            detectors[detector] = figures | summarise(estimates)
            detectors[detector]["calibrated"] = self._calibrated(detector, humans, machines)
            plain = detector.partition("+hapda")[0]
            if plain != detector and plain in ranked:
                shared = table.scored(plain, scored[detector])
                weighted, unweighted = (
                    ranked[name] if len(shared) == len(scored[name]) else self._ranking(name, shared)
                    for name in (detector, plain)
                )
                gains = {metric: weighted[metric] - unweighted[metric] for metric in COMPARED}
                detectors[detector]["versus_plain"] = {"detector": plain} | summarise(gains)
        counts = {
            "human": len(humans),
            "machine": len(machines),
            "distinct_human": len(table.distinct(humans)),
            "undecided": int(table.undecided[rows].sum()),
            "failed": int(table.failed[rows].sum()),
        }
        return {"counts": counts, "detectors": detectors}

    def _ranking(self, detector: str, rows: Array, overall: bool = False) -> Estimates:
        names = (*_OVERALL_ONLY, *_RANKING) if overall else _RANKING
        found = dict.fromkeys(names, np.full(1 + self.bootstrap.weights.shape[1], np.nan))
        by_domain = self.domain_thresholds.get(detector)
        found |= self._rank(detector, rows, () if by_domain else RATES, precision=overall)
        if by_domain:
            found |= by_domain.rates(rows)
        if overall:
            in_cells = (self._rank(detector, self.table.scored(detector, cell)) for cell in self.cells)
            if aurocs := [estimates["auroc"] for estimates in in_cells if estimates]:
                found["mean_cell_auroc"] = np.nansum(aurocs, 0) / np.isfinite(aurocs).sum(0)
        texts = [len(self.table.distinct(side)) for side in self.table.by_label(rows)]
        if min(texts) < _FEWEST_FOR_INTERVAL:
            for estimate in found.values():
                estimate[1:] = np.nan
        return found

    def _rank(
        self, detector: str, rows: Array, rates: tuple[float, ...] = (), precision: bool = False
    ) -> Estimates:
        scores = self.table.scores[detector]
        human, machine = (Sample(scores[side], self.table.group[side]) for side in self.table.by_label(rows))
        if not len(human.values) or not len(machine.values):
            return {}
        return self.bootstrap.estimate(metrics.ranking(human, machine, rates, precision), len(rows))

    def _calibrated(self, detector: str, humans: Array, machines: Array) -> Figures | None:
        table = self.table
        if (flags := table.flags.get(detector)) is None:
            return None
        # Abstaining improves neither rate: it misses a machine text, and is no credit for a human one.
        judged = table.distinct(humans[~np.isnan(flags[humans])])
        sides = (humans[~table.failed[humans]], machines[~table.failed[machines]], judged)
        statistic = metrics.decisions(*(Sample(flags[side] == 1, table.group[side]) for side in sides))
        estimates = self.bootstrap.estimate(statistic, len(humans) + len(machines))
        figures = {"human_judged": len(judged), "human_flagged": int(flags[judged].sum())}
        summary = summarise(estimates)
        if len(judged) and not figures["human_flagged"]:
            # No resample can show a flag that the sample lacks, so this takes the exact binomial bound.
            groups = len(np.unique(table.group[judged]))
            summary["intervals"]["fpr"] = [0.0, round(1 - TAIL ** (1 / groups), 4)]
        return figures | summary


def summarise(estimates: Estimates) -> Figures:
    values: Figures = {}
    intervals: Figures = {}
    for path, estimate in estimates.items():
        defined = not np.isnan(estimate[0])
        bounds = interval(estimate) if defined else None
        _place(values, path, round(float(estimate[0]), 6) if defined else None)
        _place(intervals, path, bounds and [round(bound, 4) for bound in bounds])
    return values | {"intervals": intervals}


def _place(figures: Figures, path: str, value: object) -> None:
    *parents, key = path.split("/")
    for parent in parents:
        figures = figures.setdefault(parent, {})
    figures[key] = value
