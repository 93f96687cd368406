"""What every kind of table offers: rows as a stream, and a way to write some of them back."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, BinaryIO, TypeAlias

HEADER_SEARCH_ROWS = 30
_LONGEST_NAME = 120


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    # Where a person would look for it, such as "line 12".
    place: str
    values: dict[str, Any] = field(default_factory=dict)
    # Whatever the table needs to write the row back unchanged.
    raw: Any = None
    error: str | None = None


RowWriter: TypeAlias = Callable[[Row], None]


class Table(ABC):
    # None where each record names its own fields.
    columns: list[str] | None = None

    @abstractmethod
    def rows(self) -> Iterator[Row]: ...

    @abstractmethod
    def writer(self, stream: BinaryIO) -> AbstractContextManager[RowWriter]:
        """Write a table of the same form to `stream`, from the rows passed to the callable."""


def plain_name(column: str) -> str:
    """A column's name without case, spacing or the number given to a duplicate."""
    return "_".join(re.sub(r" \(\d+\)$", "", column).casefold().replace("-", " ").split())


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def names_any(cells: Sequence[str], names: frozenset[str]) -> bool:
    """Whether a row is a header with one of the names, and not data with a cell that says "essay"."""
    like_data = any(len(cell) > _LONGEST_NAME or cell.strip().isdecimal() for cell in cells)
    return not like_data and any(plain_name(cell) in names for cell in cells)


def find_header(rows: Sequence[Sequence[str]], names: frozenset[str]) -> int:
    """The index of the header, below any title: the first row with a known name, or the first full one."""
    widths = Counter(width for row in rows if (width := filled(row)))
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    known = [at for at, row in enumerate(rows) if names_any(row, names)]
    wide = [at for at in known if filled(rows[at]) > 1]
    full = [at for at, row in enumerate(rows) if filled(row) >= usual]
    return (wide or known or full or [0])[0]


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names for a header's cells."""
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def row_of_cells(place: str, columns: Sequence[str], cells: Sequence[str], raw: Any) -> Row:
    if filled(cells[len(columns) :]):
        return Row(place, raw=raw, error=f"the row has {len(cells)} cells, but the header has {len(columns)}")
    return Row(place, dict(zip(columns, cells, strict=False)), raw)
