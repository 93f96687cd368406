"""Choosing the rows of a slice or a cell."""

import re
from bisect import bisect_right
from itertools import pairwise

import numpy as np

from hapda_cli.evaluate.table import ScoreTable
from hapda_cli.records import Array

_BAND_STARTS = (0, 50, 100, 200, 400, 800, 2000)
_BANDS = (*(f"{start}-{end - 1}" for start, end in pairwise(_BAND_STARTS)), f"{_BAND_STARTS[-1]}+")


def length_band(words: int) -> str:
    return _BANDS[bisect_right(_BAND_STARTS, words) - 1]


def partition(values: Array, rows: Array) -> dict[str, Array]:
    """`rows` by their value, in natural order."""
    names, codes, sizes = np.unique(values[rows], return_inverse=True, return_counts=True)
    parts = np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(sizes))
    return dict(sorted(zip(names.tolist(), parts, strict=False), key=lambda part: _natural(part[0])))


def slices(table: ScoreTable, column: str) -> dict[str, Array]:
    """The rows for each value of `column`.

    Unpaired human text has no generator, and may have a file or source of its own. So a slice with no
    human row is compared with the human rows of its domains, unless it is a slice by length.
    """
    parts = partition(table.column(column), table.rows)
    if column == "length":
        return parts
    domain = table.column("domain")
    humans = table.by_label(table.rows)[0]
    for value, rows in parts.items():
        if table.is_machine[rows].all():
            parts[value] = np.append(rows, humans[np.isin(domain[humans], np.unique(domain[rows]))])
    return parts


def cells(table: ScoreTable) -> list[Array]:
    """The rows of each domain and generator that has machine text, by the same rule as `slices`."""
    found = []
    for in_domain in partition(table.column("domain"), table.rows).values():
        for rows in partition(table.column("generator"), in_domain).values():
            own_humans, machines = table.by_label(rows)
            if len(machines):
                found.append(rows if len(own_humans) else np.append(rows, table.by_label(in_domain)[0]))
    return found


def _natural(name: str) -> list[str | int]:
    pieces = re.split(r"([0-9]{1,18})", name)
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]
