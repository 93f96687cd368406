"""`hapda attack`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import orjson
from typer import Option

from hapda_cli.cli.options import Fpr, Paths, column_options, settings_options, with_options
from hapda_cli.cli.progress import showing_progress
from hapda_cli.errors import InputError, UsageError
from hapda_cli.evaluate.attacks import BY_MODEL, BY_RULE, GREEDY
from hapda_cli.models.hub import ROBERTA
from hapda_cli.records import Document
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.documents import Columns

_ATTACKS = (
    f"Repeatable. By default those that need no model: {', '.join(BY_RULE)}. "
    f"`raid` adds {', '.join(BY_MODEL)}; `all` also {' and '.join(GREEDY)}."
)


@with_options(settings=settings_options, columns=column_options)
def attack(
    paths: Paths,
    settings: Settings,
    columns: Columns,
    out: Annotated[Path, Option(metavar="FILE", help="A .jsonl file, or - for standard output.")] = Path("-"),
    attacks: Annotated[list[str] | None, Option("--attack", metavar="NAME", help=_ATTACKS)] = None,
    detector: Annotated[str, Option(metavar="NAME", help="What the greedy attacks query.")] = "default",
    budget: Annotated[int, Option(metavar="N", help="Their most queries for one text.")] = 200,
    fpr: Fpr = None,
    humans: Annotated[bool, Option("--humans", help="Apply RAID's attacks to human texts too.")] = False,
    sample: Annotated[
        int | None,
        Option(metavar="N", min=1, help="From each labelled file, N pairs or N texts of each label."),
    ] = None,
    synonym_model: Annotated[str, Option(help="A masked model, for synonym and textbugger.")] = ROBERTA,
) -> None:
    """Make attacked copies of machine texts, to measure how well a detector holds up."""
    from hapda_cli.documents import read_documents
    from hapda_cli.documents.outputs import STDOUT, Outputs, check_outputs, open_output
    from hapda_cli.stages import attack as stage
    from hapda_cli.stages.report_data import read_benchmark

    plan = stage.AttackPlan(
        attacks=attacks or BY_RULE,
        detector=detector,
        fpr=fpr,
        budget=budget,
        humans=humans,
        synonym_model=synonym_model,
    )
    if out != STDOUT and ".jsonl" not in out.suffixes:
        raise UsageError(f"--out is written as JSON Lines, so name it .jsonl or .jsonl.gz, not {out.name}.")
    check_outputs(Outputs(predictions=out), paths)
    documents: Iterable[Document] = read_documents(paths, columns, labelled=True)
    if sample:
        documents, failures = read_benchmark(paths, columns, sample)
        if failures:
            raise InputError(failures[0])
    with open_output(out) as stream, showing_progress("texts", live=out != STDOUT) as progress:
        for row in stage.attack(documents, plan, settings, progress):
            stream.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
