"""Measuring a study's experiments, and writing its report."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import orjson

from hapda_cli.detect.evidence import mean
from hapda_cli.detect.registry import DETECTORS
from hapda_cli.documents import Columns
from hapda_cli.errors import InputError, UsageError
from hapda_cli.evaluate import study_views
from hapda_cli.evaluate.measure import Figures, measure
from hapda_cli.evaluate.plots import distribution_plot
from hapda_cli.evaluate.separation import separation
from hapda_cli.evaluate.templating import render
from hapda_cli.files import atomic_write
from hapda_cli.records import Document, Progress, no_progress
from hapda_cli.stages.experiments.study import Column, Experiment, read_study
from hapda_cli.stages.experiments.workshop import Workshop
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.report_data import cut, read_benchmark
from hapda_cli.stages.report_table import slice_columns, tabulate
from hapda_cli.stages.score import Scorer
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.statistics import Statistics

log = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_LOGPROBS = {
    "reference": ("reference", "logprob"),
    "mac": ("pair", "mac_logprob"),
    "hum": ("pair", "hum_logprob"),
}


def run_study(
    path: Path,
    corpus: Path,
    out: Path,
    settings: Settings | None = None,
    only: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Figures:
    """Run every experiment, or those in `only`, which may also name weights to train as `pairs.NAME`."""
    study = read_study(Path(path))
    trainable = [f"{kind}.{name}" for kind in ("pairs", "classifiers") for name in getattr(study, kind)]
    if unknown := [name for name in only if name not in (*study.experiments, *trainable)]:
        raise UsageError(f"{path} has no {unknown[0]}, only {', '.join([*study.experiments, *trainable])}.")
    workshop = Workshop(study, Path(corpus), Path(out) / "made", settings or Settings(), progress)
    results = {}
    for name in only or study.experiments:
        if name not in study.experiments:
            workshop.trained(*name.split(".", 1))
            continue
        log.info("Experiment %s.", name)
        experiment = study.experiments[name]
        columns = {
            title: figures
            for own_title, column in study.columns(experiment).items()
            for title, figures in _measure(experiment, own_title, column, workshop, progress).items()
        }
        results[name] = {"title": experiment.title, "detectors": experiment.detectors, "columns": columns}
        _save(Path(out) / f"{name}.json", _json({"version": _FORMAT_VERSION} | results[name]))
    figures = {
        "version": _FORMAT_VERSION,
        "hapda": version("hapda"),
        "title": study.title,
        "experiments": results,
    }
    if results:
        _save(Path(out) / "report.json", _json(figures))
        for kind in ("md", "html"):
            _save(
                Path(out) / f"report.{kind}",
                render(f"study.{kind}", study=figures, views=study_views).encode(),
            )
    return figures


def _measure(
    experiment: Experiment, title: str, column: Column, workshop: Workshop, progress: Progress
) -> dict[str, Figures]:
    """The column's figures under its title, and those of its slices under theirs."""
    documents, failures = read_benchmark(workshop.files(column.data), Columns(), None)
    if failures:
        raise InputError(failures[0])
    if column.max_words:
        [(_, documents)] = cut(documents, [column.max_words])
    settings, about = workshop.settings(column), column.model_dump(exclude_defaults=True)
    if experiment.separation:
        return {title: about | {"separation": _separation(documents, settings, progress)}}
    # A weighted detector's plain form is measured too, for the paired change.
    names = [name + column.suffix for name in experiment.detectors]
    known = [name for name in names if name == "default" or name in DETECTORS]
    scorer = Scorer(settings, [*known, *(name.partition("+hapda")[0] for name in names)], passages=False)
    by = [experiment.by] if experiment.by else []
    table, seen = tabulate(documents, slice_columns(documents, by), scorer, progress)
    figures = measure(replace(table, flags={}), by)
    about |= {"signature": scorer.signature, "seen_in_training": seen["training"]}
    slices = figures.pop("slices").get(experiment.by)
    if not slices:
        return {title: about | figures}
    return {
        f"{title}: {value}" if experiment.columns else value: about | one for value, one in slices.items()
    }


def _separation(documents: Sequence[Document], settings: Settings, progress: Progress) -> Figures:
    """How far apart the two labels' mean log-probabilities lie, under each of the pair's three models."""
    means = np.full((len(_LOGPROBS), len(documents)), np.nan)
    for row, measured in enumerate(Statistics(Lineup(settings), ["reference", "pair"]).measure(documents)):
        if evidence := measured.evidence:
            means[:, row] = [mean(evidence[role][name]) for role, name in _LOGPROBS.values()]
    table, _ = tabulate(documents, {}, None, progress)
    table = replace(table, scores=dict(zip(_LOGPROBS, means, strict=True)))
    plots = {
        name: replace(distribution_plot(table, name, 400, 170), x_title="Mean log-probability")
        for name in _LOGPROBS
    }
    return {name: separation(table, name) | {"plot": asdict(plots[name])} for name in _LOGPROBS}


def _json(figures: Figures) -> bytes:
    return orjson.dumps(figures, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY)


def _save(path: Path, contents: bytes) -> None:
    with atomic_write(path) as stream:
        stream.write(contents)
