"""`hapda report`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from hapda_cli.cli.options import Data, Fpr, column_options, settings_options, with_options
from hapda_cli.cli.progress import showing_progress
from hapda_cli.cli.terminal import printable, stdout
from hapda_cli.errors import UsageError
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.documents import Columns
    from hapda_cli.evaluate.measure import Figures

log = logging.getLogger(__name__)


@with_options(settings=settings_options, columns=column_options)
def report(
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="For report.json, .md and .html.")],
    settings: Settings,
    columns: Columns,
    detector: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeatable. `none` reports on --scores alone.")
    ] = None,
    fpr: Fpr = None,
    scores: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Repeatable: a table of id, label, detector, score.")
    ] = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="Repeatable: also slice by this.")] = None,
    sample: Annotated[
        int | None, Option(metavar="N", min=1, help="From each file, N pairs or N texts of each label.")
    ] = None,
    max_words: Annotated[
        str | None, Option(metavar="N,N...", help="Also measure the texts cut to these lengths.")
    ] = None,
    per_domain_thresholds: Annotated[
        bool, Option("--per-domain-thresholds", help="Fit TPR's thresholds in each domain, as RAID does.")
    ] = False,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="An earlier report.json. Exit 1 on a regression.")
    ] = None,
    tolerance: Annotated[float, Option(metavar="X", help="How much worse a figure may get.")] = 0.01,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeatable: the experiments of a .toml file to run.")
    ] = None,
) -> None:
    """Benchmark detectors on labelled data, or run the experiments of a .toml file on a folder of data."""
    if data[0].endswith(".toml"):
        from hapda_cli.cli.study import report_study

        if any([detector, fpr, scores, by, sample, max_words, per_domain_thresholds, baseline]):
            raise UsageError(f"{data[0]} says what to measure, so it takes only options about models.")
        report_study(data, out, settings, only or ())
        return
    if only:
        raise UsageError("--only chooses among the experiments of a .toml file.")

    from hapda_cli.stages import report as stage
    from hapda_cli.stages.score import Scorer

    plan = stage.ReportPlan(
        data,
        columns,
        scores or (),
        by or (),
        sample,
        _lengths(max_words),
        per_domain_thresholds,
        baseline,
        tolerance,
    )
    stage.refuse_to_overwrite(plan, out)
    imported_only = "none" in (detector or ())
    if imported_only and detector != ["none"]:
        raise UsageError("--detector none cannot go with another detector.")
    scorer = (
        None if imported_only else Scorer(settings, detector or (), fpr, passages=False, every_verdict=True)
    )
    with showing_progress("documents") as progress:
        finished = stage.report(plan, scorer, progress)
    stage.write_report(finished, out)
    _show(finished.figures)
    log.info("Wrote report.json, report.md and report.html in %s.", out)
    raise Exit(3 if finished.figures["counts"]["failed"] else 1 if finished.regressed else 0)


def _lengths(option: str | None) -> list[int]:
    pieces = [] if option is None else [piece.strip() for piece in option.split(",")]
    if not all(piece.isdecimal() and 0 < int(piece) < 10**9 for piece in pieces):
        raise UsageError(f"--max-words takes word counts such as 30,60,90, not {option}.")
    return [int(piece) for piece in pieces]


def _show(figures: Figures) -> None:
    from hapda_cli.cli.results import plain_table
    from hapda_cli.evaluate import views

    stdout.print(plain_table(views.summary(figures)))
    stdout.print(f"\n{views.count_line(figures)}", soft_wrap=True)
    for line in views.regression_lines(figures):
        stdout.print(f"Regression in {printable(line)}", style="red", soft_wrap=True)
