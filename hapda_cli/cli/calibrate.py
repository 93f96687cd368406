"""`hapda calibrate`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from hapda_cli.cli.options import Detectors, column_options, settings_options, with_options
from hapda_cli.cli.progress import showing_progress
from hapda_cli.errors import InputError, UsageError
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.documents import Columns

log = logging.getLogger(__name__)


@with_options(settings=settings_options, columns=column_options)
def calibrate(
    data: Annotated[
        list[str], Argument(metavar="DATA...", help="Human text. Unlabelled text counts as human.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the calibration.")],
    settings: Settings,
    columns: Columns,
    detector: Detectors = None,
    fpr: Annotated[
        float, Option(metavar="RATE", help="The share of human documents that may be flagged.")
    ] = 0.01,
    group_by: Annotated[str | None, Option(metavar="COLUMN", help="Hold the rate within each group.")] = None,
    language: Annotated[
        list[str] | None, Option(help="Repeatable ISO 639-1 code.", show_default="en")
    ] = None,
    combine: Annotated[
        bool, Option("--combine", help="Fit a combination on half of the labelled data.")
    ] = False,
    signal: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeatable: a detector to combine.")
    ] = None,
) -> None:
    """Set thresholds on your own human text."""
    from hapda_cli.detect.calibration import Calibration
    from hapda_cli.documents import read_documents
    from hapda_cli.stages import calibrate as stage
    from hapda_cli.stages import combine as combining

    if out.exists() and out.stat().st_size:
        try:
            Calibration.load(out)
        except InputError as error:
            raise UsageError(f"--out would overwrite {out}, which is not a calibration.") from error
    documents = list(read_documents(data, columns, labelled=True))
    failed = any(document.error for document in documents)
    with showing_progress("documents") as progress:
        combination = None
        if combine or signal:
            for_fitting, documents = combining.halves(documents)
            combination = combining.combine(for_fitting, signal or (), settings, progress)
        calibration = stage.calibrate(
            documents,
            settings,
            detector or (),
            fpr,
            combination=combination,
            group_column=group_by,
            languages=[code.lower() for code in language or ["en"]],
            progress=progress,
        )
    calibration.save(out)
    count = sum(sample.documents for sample in calibration.samples.values())
    log.info("Calibrated on %d human texts. Use it with --calibration %s", count, out)
    raise Exit(3 if failed else 0)
