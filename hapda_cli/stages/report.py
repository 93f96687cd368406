"""Benchmark detectors on labelled data."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from hapda_cli.documents import Columns
from hapda_cli.errors import UsageError
from hapda_cli.evaluate.baseline import REPORT_VERSION, read_baseline, regressions
from hapda_cli.evaluate.measure import RESAMPLES, Figures, look_up, measure
from hapda_cli.evaluate.rendering import Report
from hapda_cli.evaluate.wording import plural
from hapda_cli.files import atomic_write
from hapda_cli.records import Progress, digest, no_progress
from hapda_cli.stages.report_data import cut, import_scores, read_benchmark
from hapda_cli.stages.report_table import MOST_SLICES, USUAL_SLICES, slice_columns, tabulate

if TYPE_CHECKING:
    from hapda_cli.stages.score import Scorer

log = logging.getLogger(__name__)

_FILES = ("report.json", "report.md", "report.html")
_FAILURES_NAMED = 10


@dataclass(frozen=True)
class ReportPlan:
    """What to measure. The fields are the options of `hapda report`."""

    data: Sequence[str | Path]
    columns: Columns = field(default_factory=Columns)
    scores: Sequence[Path] = ()
    by: Sequence[str] = ()
    sample: int | None = None
    max_words: Sequence[int] = ()
    per_domain_thresholds: bool = False
    baseline: Path | None = None
    tolerance: float = 0.01

    def __post_init__(self) -> None:
        if not 0 <= self.tolerance <= 1:
            raise UsageError(f"--tolerance is a number from 0 to 1, not {self.tolerance}.")


def report(plan: ReportPlan, scorer: Scorer | None, progress: Progress = no_progress) -> Report:
    """Measure the scorer's detectors and the imported ones.

    One scorer can serve many plans. Make it with `every_verdict` to measure each detector's flags.
    """
    if scorer is None and not plan.scores:
        raise UsageError("--detector none needs --scores.")
    if scorer is None and plan.max_words:
        raise UsageError("--max-words needs a detector to run: imported scores are for whole texts.")
    # Whatever can be refused is read before any model runs.
    baseline = read_baseline(plan.baseline) if plan.baseline else None
    documents, failures = read_benchmark(plan.data, plan.columns, plan.sample)
    columns = slice_columns(documents, plan.by)
    own = scorer.detectors if scorer else ()
    imported = {
        f"imported:{name}" if name in own else name: scores
        for name, scores in import_scores(plan.scores, documents).items()
    }

    table, seen = tabulate(documents, columns, scorer, progress)
    cuts = {
        words: tabulate(shortened, columns, scorer, progress)[0]
        for words, shortened in cut(documents, plan.max_words)
    }
    table = replace(table, scores={**table.scores, **imported})
    usual = [name for name in USUAL_SLICES if 1 < len(set(table.column(name))) <= MOST_SLICES]
    measured = measure(table, [*dict.fromkeys([*usual, *plan.by])], cuts, plan.per_domain_thresholds)
    measured["counts"] |= {
        "failed": len(failures) + int(table.failed.sum()),
        "groups": int(table.group.max()) + 1,
    }
    measured["counts"] |= {f"seen_in_{use}": seen[use] for use in ("training", "calibration")}

    settings = {
        "data": [*dict.fromkeys(columns["file"].tolist())],
        "data_digest": digest(" ".join(sorted(f"{d.label}{digest(d.text)}" for d in documents)))[:16],
        "sample": plan.sample,
        "signature": scorer.signature if scorer else None,
        "fpr": scorer.fpr if scorer else None,
        "per_domain_thresholds": plan.per_domain_thresholds,
        "resamples": RESAMPLES,
    }
    figures = {"version": REPORT_VERSION, "hapda": version("hapda"), "settings": settings, "baseline": None}
    warnings = _warnings(measured, failures)
    if scorer and scorer.uncalibrated:
        warnings.append(f"{scorer.uncalibrated} So every text counts as undecided.")
    if baseline:
        worse = regressions(measured, baseline, plan.tolerance)
        figures["baseline"] = {"tolerance": plan.tolerance, "regressions": worse}
        warnings += [
            f"The baseline was measured with another {name}, so its figures may not be comparable."
            for name in ("data_digest", "fpr", "per_domain_thresholds")
            if look_up(baseline, f"settings/{name}") != settings[name]
        ]
    for warning in warnings:
        log.warning("%s", warning)
    return Report(figures | {"warnings": warnings} | measured, table)


def refuse_to_overwrite(plan: ReportPlan, folder: Path) -> None:
    """A baseline replaced by the report that it failed would let the next run pass."""
    outputs = {(folder / name).resolve() for name in _FILES}
    for path in filter(None, [*plan.data, *plan.scores, plan.baseline]):
        if Path(path).resolve() in outputs:
            raise UsageError(f"The report would overwrite its input {path}: choose another --out.")


def write_report(finished: Report, folder: Path) -> None:
    """Write report.json, report.md and report.html."""
    contents = (finished.to_json(), finished.to_markdown(), finished.to_html())
    for name, text in zip(_FILES, contents, strict=True):
        with atomic_write(folder / name) as stream:
            stream.write(text.encode())


def _warnings(measured: Figures, failures: Sequence[str]) -> list[str]:
    counts = measured["counts"]
    warnings = [f"Left out: {failure}" for failure in failures[:_FAILURES_NAMED]]
    if len(failures) > _FAILURES_NAMED:
        warnings.append(f"Left out: {plural(len(failures) - _FAILURES_NAMED, 'more record')}.")
    for use in ("training", "calibration"):
        if count := counts[f"seen_in_{use}"]:
            warnings.append(f"The {use} data held {count:,} of these texts, which flatters the figures.")
    if not counts["human"] or not counts["machine"]:
        warnings.append("The texts all have one label, so there is no AUROC or TPR at a false-positive rate.")
    elif counts["distinct_human"] < 100:
        warnings.append(
            f"With {plural(counts['distinct_human'], 'distinct human text')}, fewer than 100, "
            "TPR at 1% rests on the single highest human score."
        )
    warnings += [
        f"{name} has a score for none of these texts."
        for name, detector in measured["detectors"].items()
        if not detector["scored"]
    ]
    return warnings
