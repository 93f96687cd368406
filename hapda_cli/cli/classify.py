"""`hapda classify`."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Exit, Option

from hapda_cli.cli.options import (
    Detectors,
    Fpr,
    OutputFormat,
    Paths,
    column_options,
    settings_options,
    with_options,
)
from hapda_cli.cli.progress import watched
from hapda_cli.cli.spread import Spread, spread_options
from hapda_cli.cli.terminal import stdout
from hapda_cli.errors import UsageError
from hapda_cli.records import Result
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.documents import Columns
    from hapda_cli.stages.classify import Outputs

log = logging.getLogger(__name__)


def output_option(help: str, metavar: str = "FILE") -> Any:
    return Option(help=help, metavar=metavar, rich_help_panel="Outputs")


def output_options(
    out: Annotated[
        Path | None, output_option("Sort into kept/, flagged/, undecided/ and failed/.", "DIR")
    ] = None,
    kept: Annotated[Path | None, output_option("A table's unflagged records; - is standard output.")] = None,
    flagged: Annotated[Path | None, output_option("Its machine and mixed records.")] = None,
    undecided: Annotated[Path | None, output_option("Its undecided records. Default: with the kept.")] = None,
    failed: Annotated[Path | None, output_option("Its broken records.")] = None,
    predictions: Annotated[Path | None, output_option("A benchmark's prediction file.")] = None,
    predictions_format: Annotated[
        Literal["raid", "semeval", "coling"] | None,
        output_option("raid, semeval or coling. Default: semeval for a .jsonl file, else raid.", "NAME"),
    ] = None,
) -> Outputs:
    from hapda_cli.documents.formats import named_format
    from hapda_cli.stages.classify import Outputs

    by_name = "semeval" if predictions and named_format(predictions) == "jsonl" else "raid"
    return Outputs(
        folder=out,
        kept=kept,
        flagged=flagged,
        undecided=undecided,
        failed=failed,
        predictions=predictions,
        predictions_format="raid" if (predictions_format or by_name) == "raid" else "semeval",
    )


@with_options(
    outputs=output_options, settings=settings_options, columns=column_options, spread=spread_options
)
def classify(
    paths: Paths,
    outputs: Outputs,
    settings: Settings,
    columns: Columns,
    spread: Spread,
    detector: Detectors = None,
    fpr: Fpr = None,
    output_format: OutputFormat = None,
    fail_on_flag: Annotated[
        bool, Option("--fail-on-flag", help="Exit with 1 if anything is flagged.")
    ] = False,
) -> None:
    """Decide and act: filter a corpus, write predictions, or gate a CI job."""
    from hapda_cli.cli.results import show_results
    from hapda_cli.documents.outputs import STDOUT
    from hapda_cli.stages import classify as stage

    is_filter = STDOUT in outputs.files
    scorer = spread.scorer(settings, detector or ["default"], fpr, passages=not is_filter)
    if fail_on_flag and scorer.uncalibrated:
        raise UsageError(f"--fail-on-flag could never trip. {scorer.uncalibrated}")
    streams_to_terminal = stdout.is_terminal and (is_filter or output_format in ("jsonl", "csv"))

    with (
        closing(stage.classify(paths, scorer, outputs, columns, spread.shard)) as results,
        closing(watched(results, paths, spread.shard.count, live=not streams_to_terminal)) as shown,
    ):
        counts = _count(shown) if is_filter else show_results(shown, output_format, scorer.fpr)
    raise Exit(3 if counts["error"] else int(fail_on_flag and counts["machine"] + counts["mixed"] > 0))


def _count(results: Iterable[Result]) -> Counter[str]:
    """Standard output is taken by the records, so failures are told on standard error."""
    counts: Counter[str] = Counter()
    for result in results:
        counts[result.verdict] += 1
        if result.verdict == "error":
            log.warning("%s", result.reason)
    return counts
