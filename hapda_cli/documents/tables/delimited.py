"""CSV and TSV as spreadsheets save them."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

from .. import limits
from ..encoding import detect_encoding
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
from .lines import decoding_error, read_lines

_SAMPLE_LINES = 200
_DECLARED = re.compile(r'"?sep=(.)"?\s*')


class _Record(NamedTuple):
    first_line: int
    raw: str
    cells: list[str]
    error: str | None = None


class Delimited(Table):
    def __init__(self, stream: io.BufferedReader, name: str, delimiter: str, names: frozenset[str]) -> None:
        csv.field_size_limit(limits.RECORD_BYTES)
        self._encoding = detect_encoding(_whole_characters(stream.peek()), name)
        lines = read_lines(stream, self._encoding, newline="")
        sample = list(islice(lines, _SAMPLE_LINES))
        declared = _DECLARED.fullmatch(sample[0]) if sample else None
        delimiters = declared[1] if declared else delimiter + ",;\t|"
        delimiter = max(delimiters, key=lambda candidate: _fit(sample, candidate, names))

        records = _records(chain(sample, lines), delimiter)
        top = list(islice(records, HEADER_SEARCH_ROWS))
        body = find_header([record.cells for record in top], names) + 1
        self.columns = column_names(top[body - 1].cells) if top else []
        self._preamble = "".join(record.raw for record in top[:body])
        self._records = chain(top[body:], records)

    def rows(self) -> Iterator[Row]:
        for line, raw, cells, error in self._records:
            if error := error or decoding_error(raw, self._encoding):
                yield Row(f"line {line}", raw=raw, error=error)
            elif filled(cells):
                yield row_of_cells(f"line {line}", self.columns or [], cells, raw)

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[RowWriter]:
        text = codecs.getwriter(self._encoding)(stream, "surrogateescape")
        text.write(self._preamble)
        yield lambda row: text.write(row.raw)


def _whole_characters(head: bytes) -> bytes:
    """A stream's first bytes, without a last character that may be cut short."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return head[:8]
    return head.rstrip(bytes(range(128, 256)))


def _fit(sample: list[str], delimiter: str, names: frozenset[str]) -> tuple[bool, bool, int]:
    """How well a delimiter explains the first lines."""
    rows = [record.cells for record in islice(_records(sample, delimiter), HEADER_SEARCH_ROWS)] or [[]]
    header = rows[find_header(rows, names)]
    return names_any(header, names), filled(header) > 1, sum(len(row) == len(header) for row in rows)


def _records(lines: Iterable[str], delimiter: str) -> Iterator[_Record]:
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(take(), delimiter=delimiter, strict=True)
    while True:
        first = reader.line_num + 1
        try:
            cells = next(reader)
            yield _Record(first, "".join(taken), cells)
        except StopIteration:
            return
        except csv.Error as error:
            if delimiter == "\t":  # many programs write TSV without quoting, so a quote is just text
                for number, line in enumerate(taken, first):
                    yield _Record(number, line, line.rstrip("\r\n").split("\t"))
            else:
                cause = (
                    f"the row's quotation marks do not pair up, as far as line {reader.line_num} ({error})"
                )
                yield _Record(first, "".join(taken), [], cause)
        taken.clear()
