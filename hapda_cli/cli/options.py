"""Options that several commands share."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from typer import Argument, Option

from hapda_cli.cli.multi_pass import multi_pass_options
from hapda_cli.stages.multi_pass import MultiPass
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.documents import Columns


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


Paths = Annotated[
    list[str], Argument(metavar="PATH...", help="Files, folders, globs, or - for standard input.")
]
Data = Annotated[list[str], Argument(metavar="DATA...", help="Files or folders of labelled text.")]
OutputFormat = Annotated[
    Format | None, Option("--format", help="Default: a table on a terminal, JSON Lines in a pipe.")
]
Detectors = Annotated[
    list[str] | None,
    Option(
        "--detector", metavar="NAME", help="Repeatable; the first gives the verdict. See `hapda detectors`."
    ),
]
Fpr = Annotated[
    float | None,
    Option(metavar="RATE", help="The share of human documents that may be flagged.", show_default="0.01"),
]


def _panel(title: str) -> Callable[..., Any]:
    return lambda help, *names, **options: Option(*names, help=help, rich_help_panel=title, **options)


model_option, run_option, column_option = _panel("Models"), _panel("Running"), _panel("Columns of a table")


def with_options(**builders: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Replace each named parameter by its builder's options, and pass the command what the builder makes."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        parameters = _parameters(command, skip=builders)
        groups = {name: _parameters(builder) for name, builder in builders.items()}
        parameters += [parameter for group in groups.values() for parameter in group]

        @wraps(command)
        def run(**values: Any) -> Any:
            built = {
                name: builders[name](**{p.name: values.pop(p.name) for p in group})
                for name, group in groups.items()
            }
            return command(**values, **built)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameters(function: Callable[..., Any], skip: Any = ()) -> list[inspect.Parameter]:
    """Only the kept annotations are evaluated, so the others may name types that are imported late."""
    kept = [p for p in inspect.signature(function).parameters.values() if p.name not in skip]
    holder = type("Holder", (), {"__annotations__": {p.name: p.annotation for p in kept}})
    hints = get_type_hints(holder, inspect.unwrap(function).__globals__, {}, include_extras=True)
    return [p.replace(kind=p.KEYWORD_ONLY, annotation=hints[p.name]) for p in kept]


def run_options(
    device: Annotated[str, run_option("cpu, cuda, cuda:1 or mps.")] = "auto",
    dtype: Annotated[str, run_option("bfloat16, float32 or float16.")] = "auto",
    cache: Annotated[
        Path | None, run_option("Default: HAPDA_CACHE, or your cache folder.", metavar="DIR")
    ] = None,
    no_cache: Annotated[bool, run_option("Neither read nor write the cache.", "--no-cache")] = False,
) -> Settings:
    return Settings(device=device, dtype=dtype, cache=cache, no_cache=no_cache)


@with_options(running=run_options, multi_pass=multi_pass_options)
def settings_options(
    running: Settings,
    multi_pass: MultiPass,
    preset: Annotated[str, model_option("default, fast or paper.")] = "default",
    model: Annotated[str | None, model_option("The proxy: a hub name or a folder.")] = None,
    scoring_model: Annotated[str | None, model_option("Scores for the two-model detectors.")] = None,
    sampling_model: Annotated[str | None, model_option("Samples for the two-model detectors.")] = None,
    encoder: Annotated[str | None, model_option("A local copy of the classifier's encoder.")] = None,
    pair: Annotated[Path | None, model_option("Adapters from train-pairs.", metavar="DIR")] = None,
    classifier: Annotated[Path | None, model_option("From train-classifier.", metavar="DIR")] = None,
    calibration: Annotated[Path | None, model_option("From calibrate.", metavar="FILE")] = None,
    four_bit: Annotated[bool, model_option("Load the causal models in 4 bits.", "--4bit")] = False,
) -> Settings:
    chosen = {name: value for name, value in locals().items() if name != "running"}
    return Settings(**vars(running) | chosen)


def column_options(
    text_column: Annotated[str | None, column_option("Default: found by its usual names.")] = None,
    id_column: Annotated[str | None, column_option("Default: found by its usual names.")] = None,
    label_column: Annotated[str | None, column_option("Default: found by its usual names.")] = None,
    machine_label: Annotated[str | None, column_option("The label that means machine-written.")] = None,
) -> Columns:
    from hapda_cli.documents import Columns

    return Columns(text_column, id_column, label_column, machine_label)
