"""Decide and act: split records by their verdicts, and write benchmark predictions."""

import logging
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from hapda_cli.documents import Columns, read_documents
from hapda_cli.documents.outputs import PILES, Outputs, check_outputs
from hapda_cli.documents.piles import Piles
from hapda_cli.documents.predictions import prediction_writer
from hapda_cli.errors import UsageError
from hapda_cli.records import Result
from hapda_cli.stages.score import Scorer
from hapda_cli.stages.shards import WHOLE, Shard

__all__ = ["Outputs", "classify"]

log = logging.getLogger(__name__)


def classify(
    paths: Sequence[str | Path],
    scorer: Scorer,
    outputs: Outputs,
    columns: Columns | None = None,
    shard: Shard = WHOLE,
) -> Generator[Result, None, None]:
    """Yield each document's result as it is written. Closing the generator early leaves no partial file."""
    if outputs.folder and shard.count > 1:  # Shards would overwrite one another's piles.
        outputs = replace(outputs, folder=outputs.folder / shard.name)
    check_outputs(outputs, paths)
    splits = bool(outputs.folder or outputs.pile_files)
    hard_labels = outputs.predictions and outputs.predictions_format == "semeval"
    if scorer.uncalibrated and (splits or hard_labels):
        raise UsageError(f"These outputs need verdicts. {scorer.uncalibrated}")

    with ExitStack() as stack:
        actions = []
        if outputs.predictions:
            actions.append(
                stack.enter_context(prediction_writer(outputs.predictions, outputs.predictions_format))
            )
        piles = stack.enter_context(Piles(outputs, paths)) if splits else None
        if piles:
            actions.append(piles.add)
        documents = read_documents(paths, columns or Columns(), on_table=piles.expect if piles else None)
        for result in scorer.score(shard.select(documents)):
            for act in actions:
                act(result)
            yield result
    if piles:
        log.info("%s", _account(piles.counts, outputs))


def _account(counts: Counter[str], outputs: Outputs) -> str:
    """Where every record went."""
    places = {pile: outputs.folder / pile for pile in PILES} if outputs.folder else outputs.pile_files
    places = {"undecided": places["kept"], **places} if "kept" in places else places
    parts = []
    for pile in PILES:
        place = f" (in {places[pile]})" if pile in places else " (not written)"
        parts.append(f"{counts[pile]:,} {pile}{place if counts[pile] else ''}")
    return f"Records: {counts.total():,} read, {', '.join(parts)}."
