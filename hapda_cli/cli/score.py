"""`hapda score`."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from hapda_cli.files import atomic_write
from hapda_cli.records import Result
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.documents import Columns


@with_options(settings=settings_options, columns=column_options, spread=spread_options)
def score(
    paths: Paths,
    settings: Settings,
    columns: Columns,
    spread: Spread,
    detector: Detectors = None,
    fpr: Fpr = None,
    output_format: OutputFormat = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a page with the passages marked.")
    ] = None,
) -> None:
    """Give each document a verdict, its scores and its flagged passages."""
    from hapda_cli.cli.results import show_results
    from hapda_cli.documents import read_documents

    if html and html.exists() and any(Path(path).exists() and html.samefile(path) for path in paths):
        raise UsageError(f"--html would overwrite the input {html}.")
    scorer = spread.scorer(settings, detector or (), fpr, tokens=html is not None)
    kept: list[Result] = []
    streams_to_terminal = stdout.is_terminal and output_format in ("jsonl", "csv")

    def results() -> Generator[Result, None, None]:
        for result in scorer.score(spread.shard.select(read_documents(paths, columns))):
            if html:
                kept.append(result)
            yield result

    with (
        closing(results()) as scored,
        closing(watched(scored, paths, spread.shard.count, live=not streams_to_terminal)) as shown,
    ):
        counts = show_results(shown, output_format, scorer.fpr)
    if html:
        from hapda_cli.evaluate.page import render_page

        with atomic_write(html) as stream:
            stream.write(render_page(kept, scorer.fpr).encode(errors="replace"))
    raise Exit(3 if counts["error"] else 0)
