"""The labelled texts of a report: reading, sampling and cutting them, and importing scores for them."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from hapda_cli.documents import Columns, canonicalise, read_documents, read_rows
from hapda_cli.errors import InputError, UsageError
from hapda_cli.records import Array, Document, digest

_SCORE_COLUMNS = ("id", "label", "detector", "score")


def read_benchmark(
    paths: Sequence[str | Path], columns: Columns, sample: int | None
) -> tuple[list[Document], list[str]]:
    """The labelled documents, each with its data set's name as `source`, and why any others were left out."""
    failures: list[str] = []
    unreadable = False

    def records() -> Iterator[list[Document]]:
        nonlocal unreadable
        for path in paths:
            for origin, documents in groupby(
                read_documents([path], columns, labelled=True), lambda d: d.origin
            ):
                record = []
                for document in documents:
                    if document.error or not document.label:
                        unreadable |= bool(document.error)
                        failures.append(document.error or f"{document.id} has no label.")
                    else:
                        # Loose files in one folder are one data set.
                        source = document.source if origin.row else str(path)
                        record.append(replace(document, source=source, origin=None))
                if record:
                    yield record

    documents = [
        document for record in (_sample(records(), sample) if sample else records()) for document in record
    ]
    if unreadable and not documents:
        raise InputError(failures[0])
    if not documents:
        raise UsageError(
            f"{', '.join(map(str, paths))} holds no labelled text: give it human and machine columns, "
            "or name its label column with --label-column."
        )
    return documents, failures


def _sample(records: Iterable[list[Document]], size: int) -> list[list[Document]]:
    """From each file, the `size` pairs and the `size` single texts of each label with the highest digests.

    So the choice does not depend on order or ids, and a larger sample holds every smaller one.
    """
    heaps: defaultdict[tuple[str, str | None], list[tuple[str, int, list[Document]]]] = defaultdict(list)
    for position, record in enumerate(records):
        heap = heaps[record[0].source, "pair" if len(record) > 1 else record[0].label]
        heapq.heappush(heap, (digest("\0".join(document.text for document in record)), position, record))
        if len(heap) > size:
            heapq.heappop(heap)
    chosen = sorted((position, record) for heap in heaps.values() for _, position, record in heap)
    return [record for _, record in chosen]


def cut(documents: Sequence[Document], lengths: Sequence[int]) -> Iterator[tuple[int, list[Document]]]:
    """For each length, the documents with their canonical text cut to that many words."""
    texts = [canonicalise(document.text).text for document in documents] if lengths else []
    for words in sorted(set(lengths)):
        shortened = (" ".join(text.split(maxsplit=words)[:words]) for text in texts)
        yield (
            words,
            [replace(document, text=text) for document, text in zip(documents, shortened, strict=True)],
        )


def import_scores(paths: Sequence[Path], documents: Sequence[Document]) -> dict[str, Array]:
    """Each imported detector's score for each document, NaN where it has none."""
    rows_of: defaultdict[tuple[str, str | None], list[int]] = defaultdict(list)
    for row, document in enumerate(documents):
        for name in {document.id, str(document.fields.get("pair", document.id))}:
            rows_of[name, document.label].append(row)

    scores: defaultdict[str, Array] = defaultdict(lambda: np.full(len(documents), np.nan))
    for path in paths:
        matched = False
        for number, values in enumerate(read_rows(path), 1):
            place = f"{path}, record {number}"
            name, label, detector, score = _parse(values, place)
            column, rows = scores[detector], rows_of.get((name, label), [])
            if len({documents[row].text for row in rows}) > 1:
                raise InputError(
                    f"{place}: the data hold several different {label} texts with the id {name}."
                )
            for row in rows:
                if not math.isnan(column[row]) and column[row] != score:
                    raise InputError(f"{place}: {detector} already has another score for {name} ({label}).")
                column[row], matched = score, True
        if not matched:
            raise InputError(f"{path}: no id and label in it match a text in the data.")
    return dict(scores)


def _parse(values: dict[str, Any], place: str) -> tuple[str, str, str, float]:
    cells = {
        name.strip().lower(): "" if value is None else str(value).strip() for name, value in values.items()
    }
    if missing := [name for name in _SCORE_COLUMNS if name not in cells]:
        raise InputError(f"{place}: no column {missing[0]}; scores need {', '.join(_SCORE_COLUMNS)}.")
    name, label, detector, score = (cells[name] for name in _SCORE_COLUMNS)
    if label.lower() not in ("human", "machine"):
        raise InputError(f"{place}: the label is {label[:40]!r}, not human or machine.")
    if not detector:
        raise InputError(f"{place}: the detector has no name.")
    try:
        if not math.isinf(number := float(score or "nan")):
            return name, label.lower(), detector, number
    except ValueError:
        pass
    raise InputError(f"{place}: the score {score[:40]!r} is not a finite number.")
