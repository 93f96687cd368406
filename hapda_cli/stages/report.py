"""Benchmark detectors on labelled data."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hapda_cli.documents import Columns
from hapda_cli.errors import UsageError
from hapda_cli.evaluate.baseline import REPORT_VERSION, read_baseline, regressions
from hapda_cli.evaluate.measure import RESAMPLES, Figures, look_up, measure
from hapda_cli.evaluate.rendering import Report
from hapda_cli.evaluate.slices import length_band
from hapda_cli.evaluate.table import NO_VALUE, ScoreTable
from hapda_cli.evaluate.wording import plural
from hapda_cli.files import atomic_write
from hapda_cli.records import Array, Document, digest
from hapda_cli.stages.report_data import cut, import_scores, read_benchmark

if TYPE_CHECKING:
    from hapda_cli.stages.score import Scorer

log = logging.getLogger(__name__)

USUAL_SLICES = ("file", "domain", "generator", "length", "attack")
MOST_SLICES = 200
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


def report(plan: ReportPlan, scorer: Scorer | None) -> Report:
    """Measure the scorer's detectors and the imported ones. One scorer can serve many plans."""
    if scorer is None and not plan.scores:
        raise UsageError("--detector none needs --scores.")
    if scorer is None and plan.max_words:
        raise UsageError("--max-words needs a detector to run: imported scores are for whole texts.")
    # Whatever can be refused is read before any model runs.
    baseline = read_baseline(plan.baseline) if plan.baseline else None
    documents, failures = read_benchmark(plan.data, plan.columns, plan.sample)
    columns = _slice_columns(documents, plan.by)
    own = scorer.detectors if scorer else ()
    imported = {
        f"imported:{name}" if name in own else name: scores
        for name, scores in import_scores(plan.scores, documents).items()
    }

    seen: Counter[str] = Counter()
    table = _tabulate(documents, columns, scorer, seen, failures)
    cuts = {
        words: _tabulate(shortened, columns, scorer, Counter(), failures)
        for words, shortened in cut(documents, plan.max_words)
    }
    table = replace(table, scores={**table.scores, **imported})
    usual = [name for name in USUAL_SLICES if 1 < len(set(table.column(name))) <= MOST_SLICES]
    measured = measure(table, [*dict.fromkeys([*usual, *plan.by])], cuts, plan.per_domain_thresholds)
    measured["counts"] |= {"failed": len(failures), "groups": int(table.group.max()) + 1}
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


def write_report(finished: Report, folder: Path) -> None:
    """Write report.json, report.md and report.html."""
    contents = {"json": finished.to_json(), "md": finished.to_markdown(), "html": finished.to_html()}
    for suffix, text in contents.items():
        with atomic_write(folder / f"report.{suffix}") as stream:
            stream.write(text.encode())


def _slice_columns(documents: Sequence[Document], by: Sequence[str]) -> dict[str, Array]:
    sources = {document.source for document in documents}
    file_names = {source: Path(source).name or source for source in sources}
    if len(set(file_names.values())) < len(sources):
        file_names = {source: source for source in sources}
    columns = {"file": np.array([file_names[document.source] for document in documents], object)}
    present = {"file", "length"}.union(*(document.fields for document in documents))
    for name in {*USUAL_SLICES, *by} - {"file", "length"}:
        if name in by and name not in present:
            raise UsageError(f"--by {name}: the data have no such column, only {', '.join(sorted(present))}.")
        values = (document.fields.get(name) for document in documents)
        columns[name] = np.array(
            [NO_VALUE if value in (None, "") else str(value) for value in values], object
        )
        if name in by and (count := len(set(columns[name]))) > MOST_SLICES:
            raise UsageError(f"--by {name}: it has {count:,} values, and the limit is {MOST_SLICES}.")
    return columns


def _tabulate(
    documents: Sequence[Document],
    columns: dict[str, Array],
    scorer: Scorer | None,
    seen: Counter[str],
    failures: list[str],
) -> ScoreTable:
    """Score the documents, adding to `seen` and `failures` on the way."""
    texts, words, verdicts, scores, flags = [], [], [], [], []
    if scorer is None:
        texts = [digest(document.text) for document in documents]
        words = [len(document.text.split()) for document in documents]
    else:
        for result in scorer.score(documents):
            texts.append(digest(result.prose.text))
            words.append(result.prose.words)
            verdicts.append(result.verdict)
            scores.append(result.scores)
            flags.append(scorer.flagged_by(result))
            seen.update(scorer.seen_in(result))
            if result.verdict == "error":
                failures.append(f"{result.document.id}: {result.reason}")
    own = scorer.detectors if scorer else ()
    covered = set().union(*flags)
    groups = [document.group or digest(document.text) for document in documents]
    verdict = np.array(verdicts or [""] * len(documents))
    return ScoreTable(
        is_machine=np.array([document.label == "machine" for document in documents]),
        group=np.unique(np.array(groups, object), return_inverse=True)[1],
        text=np.unique(texts, return_inverse=True)[1],
        undecided=verdict == "undecided",
        failed=verdict == "error",
        scores={name: np.array([row.get(name) for row in scores], float) for name in own},
        flags={name: np.array([row.get(name) for row in flags], float) for name in own if name in covered},
        columns=columns | {"length": np.array([length_band(count) for count in words])},
    )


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
