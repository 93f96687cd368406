"""`hapda report STUDY.toml FOLDER`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from hapda_cli.cli.progress import showing_progress
from hapda_cli.cli.results import plain_table
from hapda_cli.cli.terminal import printable, stdout
from hapda_cli.errors import UsageError
from hapda_cli.evaluate import study_views
from hapda_cli.stages.experiments import run_study
from hapda_cli.stages.settings import Settings

log = logging.getLogger(__name__)


def report_study(data: Sequence[str], out: Path, settings: Settings, only: Sequence[str]) -> None:
    if len(data) > 2:
        raise UsageError("An experiments file takes one more argument at most: the folder with its data.")
    path = Path(data[0])
    with showing_progress("done") as progress:
        figures = run_study(path, Path(data[1]) if data[1:] else path.parent, out, settings, only, progress)
    for experiment in figures["experiments"].values():
        stdout.print(f"\n{printable(experiment['title'])}", style="bold", soft_wrap=True)
        stdout.print(plain_table(study_views.rows(experiment)))
    if figures["experiments"]:
        log.info("Wrote report.json, report.md and report.html in %s.", out)
