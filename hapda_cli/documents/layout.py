"""Turn a table's rows into documents."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hapda_cli.errors import InputError, UsageError
from hapda_cli.records import Document, Label, digest

from . import limits
from .benchmarks import common_fields, group_of
from .columns import Columns, find_column, find_pair, which_column
from .labels import UnknownPolarity, find_labelling, label_in_words
from .sources import Source, valid_unicode
from .tables import Row, Table
from .tables.base import plain_name

log = logging.getLogger(__name__)

_MOST_LAYOUTS = 256


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """Where a document came from. The documents of one record share the very same origin."""

    source: Source
    format: str = "text"
    table: Table | None = None
    row: Row | None = None
    # The record's id as the table holds it, which may be a number.
    id: Any = None
    # How many documents the record gives.
    texts: int = 1


def failure(origin: Origin, cause: str, identifier: str | None = None) -> Document:
    name = origin.source.name
    place = f"{name}, {origin.row.place}" if origin.row else name
    return Document(identifier or name, "", name, error=valid_unicode(f"{place}: {cause}."), origin=origin)


class _Layout:
    """What each of a set of columns holds."""

    def __init__(self, present: Sequence[str], columns: Columns, labelled: bool) -> None:
        self.plain = [plain_name(column) for column in present]
        self.id = find_column("id", columns.id, present)
        self.pair = None if columns.text else find_pair(present)
        self.text = None if self.pair else find_column("text", columns.text, present)
        if not (self.pair or self.text):
            raise which_column("text", "no column has a usual name for text", present)
        try:
            self.label = None if self.pair else find_column("label", columns.label, present)
        except InputError:
            if labelled:
                raise
            self.label = None
        self.labelling = find_labelling(self.label, columns.machine_label, frozenset(self.plain))
        self.used = {self.id, self.text, *(self.pair or ())}


class TableReader:
    def __init__(self, whole: Origin, columns: Columns, labelled: bool) -> None:
        self._whole, self._columns, self._labelled = whole, columns, labelled
        self._name = whole.source.name
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._announced = not labelled

    def documents(self, table: Table) -> Iterator[Document]:
        if table.columns:
            self._layout(table.columns)  # a header that makes no sense fails the file once
        number = 0
        for number, row in enumerate(table.rows(), 1):
            identifier: Any = f"{self._name}:{number}"
            try:
                if row.error:
                    raise InputError(row.error)
                layout = self._layout(table.columns or row.values)
                if layout.id and row.values.get(layout.id) not in (None, ""):
                    identifier = row.values[layout.id]
                yield from self._of_row(layout, row, self._origin(table, row, identifier))
            except InputError as error:
                yield failure(self._origin(table, row, identifier), str(error), _as_id(identifier))
        if not number:
            log.warning("%s holds no rows.", self._name)

    def _origin(self, table: Table, row: Row, identifier: Any) -> Origin:
        return Origin(self._whole.source, self._whole.format, table, row, identifier)

    def _layout(self, present: Any) -> _Layout:
        key = tuple(present)
        if key not in self._layouts:
            if len(self._layouts) > _MOST_LAYOUTS:
                self._layouts.clear()
            self._layouts[key] = _Layout(key, self._columns, self._labelled)
        return self._layouts[key]

    def _of_row(self, layout: _Layout, row: Row, origin: Origin) -> list[Document]:
        identifier = _as_id(origin.id)
        record = dict(zip(layout.plain, row.values.values(), strict=False))
        fields = {name: value for name, value in row.values.items() if name not in layout.used}
        fields |= common_fields(record)
        if layout.text:
            text, label = _text(row, layout.text), self._label(layout, record, row)
            return [
                Document(
                    identifier, text, self._name, label, group_of(record, identifier), fields, None, origin
                )
            ]

        assert layout.pair
        self._announce("column {!r} is human, column {!r} is machine".format(*layout.pair))
        humans, machines = (_texts(row, column) for column in layout.pair)
        group = digest((humans or machines)[0])
        fields["pair"] = identifier
        origin = replace(origin, texts=len(humans) + len(machines))
        sides: dict[Label, list[str]] = {"human": humans, "machine": machines}
        return [
            Document(
                f"{identifier}/{label}{f'/{at}' if at else ''}",
                text,
                self._name,
                label,
                group,
                fields,
                None,
                origin,
            )
            for label, texts in sides.items()
            for at, text in enumerate(texts)
        ]

    def _label(self, layout: _Layout, record: dict[str, Any], row: Row) -> Label | None:
        if layout.labelling is None:
            return None
        try:
            label = layout.labelling.label_of(record)
        except InputError as error:
            if not self._labelled:
                return None
            if isinstance(error, UnknownPolarity):
                raise UsageError(f"{self._name}, {row.place}: {error}.") from None
            raise
        if not self._announced:
            in_words = (
                layout.label
                and not self._columns.machine_label
                and label_in_words(row.values.get(layout.label))
            )
            self._announce(
                f"column {layout.label!r} says human or machine in words"
                if in_words
                else layout.labelling.description
            )
        return label

    def _announce(self, mapping: str) -> None:
        if not self._announced:
            log.info("Labels in %s: %s.", self._name, mapping)
            self._announced = True


def _as_id(value: Any) -> str:
    return valid_unicode(str(value))


def _text(row: Row, column: str) -> str:
    if column not in row.values:
        raise InputError(f"the row ends before its {column!r} cell")
    return _checked(row.values[column], column)


def _texts(row: Row, column: str) -> list[str]:
    value = row.values.get(column)
    return (
        [_checked(item, column) for item in value] or [""]
        if isinstance(value, list)
        else [_text(row, column)]
    )


def _checked(value: Any, column: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise InputError(f"{column!r} holds a value of type {type(value).__name__}, not text")
    limits.check_length(len(value))
    return valid_unicode(value)
