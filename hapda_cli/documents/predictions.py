"""Prediction files for RAID and for the SemEval and COLING shared tasks."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hapda_cli.errors import InputError
from hapda_cli.records import Result

from .layout import Origin
from .outputs import open_output
from .tables.json_tables import array_writer

log = logging.getLogger(__name__)

# The scorers drop a missing row without a word, which would flatter the detector.
NO_SCORE = -1e9


@contextmanager
def prediction_writer(path: Path, form: str) -> Iterator[Callable[[Result], None]]:
    """RAID takes one array of scores, and the shared tasks a line with a hard label for each record."""
    stand_ins = 0

    def predict(result: Result) -> None:
        nonlocal stand_ins
        origin: Origin = result.document.origin
        if result.reason and origin.table and not origin.row:
            raise InputError(f"{result.reason} The predictions would be incomplete, and were not written.")
        if origin.row and origin.row.error:
            return  # its id is unknown
        identifier = origin.id if origin.texts == 1 and isinstance(origin.id, int) else result.document.id
        if form == "raid":
            stand_ins += result.score is None
            write({"id": identifier, "score": NO_SCORE if result.score is None else result.score})
        else:
            stand_ins += result.verdict in ("undecided", "error")
            write({"id": identifier, "label": int(result.flagged)})

    with ExitStack() as stack:
        stream = stack.enter_context(open_output(path))
        write: Callable[[Any], Any] = (
            stack.enter_context(array_writer(stream))
            if form == "raid"
            else lambda prediction: stream.write(json.dumps(prediction).encode() + b"\n")
        )
        yield predict
    if stand_ins:
        lack = "score" if form == "raid" else "verdict"
        log.warning("%s: texts with no %s (%d) are predicted as not machine-written.", path, lack, stand_ins)
