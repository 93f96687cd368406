"""The `hapda` command. Each command imports its stage when it runs, so that starting is quick."""

import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

from hapda_cli.cli import attack, cache, calibrate, classify, detectors, generate, report, score, train
from hapda_cli.cli.progress import Notes
from hapda_cli.cli.terminal import printable, stderr
from hapda_cli.errors import HapdaError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("score")(score.score)
app.command("calibrate")(calibrate.calibrate)
app.command("classify")(classify.classify)
app.command("report")(report.report)
app.command("train-pairs")(train.train_pairs)
app.command("train-classifier")(train.train_classifier)
app.command("rebuild")(train.rebuild)
app.command("generate")(generate.generate)
app.command("attack")(attack.attack)
app.command("detectors")(detectors.detectors)
app.add_typer(cache.app, name="cache")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hapda {version('hapda')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Tell whether text was written by a language model, at a known false-positive rate."""
    notes = logging.getLogger("hapda_cli")
    notes.handlers, notes.propagate = [Notes()], False
    notes.setLevel(logging.INFO)


def _fail(message: str, status: int) -> NoReturn:
    stderr.print(f"Error: {printable(message)}", style="red", soft_wrap=True)
    sys.exit(status)


def main() -> None:
    try:
        app()
    except SystemExit as stop:
        # The libraries end these two with status 1, which would read as a gate that tripped.
        if isinstance(stop.__context__, BrokenPipeError):
            sys.exit(141)
        if isinstance(stop.__context__, typer.Abort):
            _fail("The run broke: some input ended too soon.", 3)
        raise
    except HapdaError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.", 3)
    except Exception as error:
        if os.environ.get("HAPDA_DEBUG"):
            raise
        # Status 1 would read as a gate that tripped.
        _fail(f"The run broke ({type(error).__name__}: {error}). HAPDA_DEBUG=1 shows where.", 3)
