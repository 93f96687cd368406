"""Excel workbooks."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.escape import unescape

from hapda_cli.errors import InputError

from .. import limits
from .base import (
    HEADER_SEARCH_ROWS,
    Row,
    RowWriter,
    Table,
    column_names,
    filled,
    find_header,
    names_any,
    row_of_cells,
)

log = logging.getLogger(__name__)


class Workbook(Table):
    """One sheet of it: the first visible one with a known column, or else the first visible one."""

    def __init__(self, stream: BinaryIO, name: str, names: frozenset[str]) -> None:
        data = io.BytesIO(limits.read_whole(stream, limits.FILE_BYTES))
        limits.check_office_file(data, limits.EXCEL_XML_BYTES)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if not sheets:
            raise InputError("the workbook has no visible sheet")
        known = [sheet for sheet in sheets if any(names_any(_texts(row), names) for row in _top(sheet))]
        self._sheet = (known or sheets)[0]
        if len(sheets) > 1:
            log.warning("%s: only the sheet %r of its %d is read.", name, self._sheet.title, len(sheets))
        top = _top(self._sheet)
        self._preamble = top[: find_header([_texts(row) for row in top], names) + 1]
        self.columns = column_names(_texts(self._preamble[-1])) if top else []

    def rows(self) -> Iterator[Row]:
        columns, first = self.columns or [], len(self._preamble) + 1
        for number, raw in enumerate(self._sheet.iter_rows(min_row=first, values_only=True), first):
            if filled(cells := _texts(raw)):
                # Empty cells at the end are not stored, and a note beside the table has no column.
                cells = list(islice(chain(cells, [""] * len(columns)), len(columns)))
                yield row_of_cells(f"row {number}", columns, cells, raw)

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[RowWriter]:
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet(self._sheet.title)

        def append(values: Sequence[Any]) -> None:
            cells = [WriteOnlyCell(sheet, value) for value in values]
            for cell in cells:
                if cell.data_type == "f":  # text that starts with "=" must not become a formula
                    cell.data_type = "s"
            sheet.append(cells)

        try:
            for values in self._preamble:
                append(values)
            yield lambda row: append(row.raw)
        finally:
            book.save(stream)  # also what removes the library's temporary file


def _top(sheet: Any) -> list[Sequence[Any]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    return list(islice(sheet.iter_rows(values_only=True), HEADER_SEARCH_ROWS))


def _texts(values: Sequence[Any]) -> list[str]:
    """Cells as the same sheet's CSV would hold them."""
    return ["" if value is None else unescape(str(value)) for value in values]
