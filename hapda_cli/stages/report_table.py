"""From documents to the table of scores that a report measures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hapda_cli.errors import UsageError
from hapda_cli.evaluate.slices import length_band
from hapda_cli.evaluate.table import NO_VALUE, ScoreTable
from hapda_cli.records import Array, Document, Progress, Prose, Result, digest, group_of

if TYPE_CHECKING:
    from hapda_cli.stages.score import Scorer

USUAL_SLICES = ("file", "domain", "generator", "length", "attack")
MOST_SLICES = 200


def slice_columns(documents: Sequence[Document], by: Sequence[str]) -> dict[str, Array]:
    """Every column to slice by, except for length, which scoring gives."""
    sources = {document.source for document in documents}
    file_names = {source: Path(source).name or source for source in sources}
    if len(set(file_names.values())) < len(sources):
        file_names = {source: source for source in sources}
    columns = {"file": np.array([file_names[document.source] for document in documents], object)}
    present = {"file", "length"}.union(*(document.fields for document in documents))
    for name in {*USUAL_SLICES, *by} - {"file", "length"}:
        if name in by and name not in present:
            raise UsageError(f"--by {name}: the data have no such column, only {', '.join(sorted(present))}.")
        values = (document.fields.get(name) for document in documents)
        columns[name] = np.array(
            [NO_VALUE if value in (None, "") else str(value) for value in values], object
        )
        if name in by and (count := len(set(columns[name]))) > MOST_SLICES:
            raise UsageError(f"--by {name}: it has {count:,} values, and the limit is {MOST_SLICES}.")
    return columns


def tabulate(
    documents: Sequence[Document], columns: dict[str, Array], scorer: Scorer | None, progress: Progress
) -> tuple[ScoreTable, Counter[str]]:
    """The scored documents, and how many of them were used in training and in calibration."""
    results: list[Result] = []
    for result in scorer.score(documents) if scorer else map(_unscored, documents):
        results.append(result)
        progress(len(results), len(documents), "")
    detectors = scorer.detectors if scorer else []
    covered = set().union(*(result.flagged_by for result in results))
    flags = [result.flagged_by for result in results]
    groups = [group_of(document) for document in documents]
    table = ScoreTable(
        is_machine=np.array([document.label == "machine" for document in documents]),
        group=np.unique(np.array(groups, object), return_inverse=True)[1],
        text=np.unique([digest(result.prose.text) for result in results], return_inverse=True)[1],
        undecided=np.array([result.verdict == "undecided" for result in results]),
        failed=np.array([result.verdict == "error" for result in results]),
        scores={name: np.array([result.scores[name] for result in results], float) for name in detectors},
        flags={name: np.array([row.get(name) for row in flags], float) for name in covered},
        columns=columns | {"length": np.array([length_band(result.prose.words) for result in results])},
    )
    return table, Counter(
        use for result in results for use in scorer.seen_in(result)
    ) if scorer else Counter()


def _unscored(document: Document) -> Result:
    # Another tool scored the text as it stands, so it is not made canonical.
    return Result(document, "not-flagged", "", prose=Prose(document.text, len(document.text.split())))
