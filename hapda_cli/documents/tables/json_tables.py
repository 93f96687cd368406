"""JSON Lines, JSON arrays, and JSON objects that hold a table."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from hapda_cli.errors import InputError, cause_of

from .. import limits
from .base import Row, RowWriter, Table
from .lines import decoding_error, read_lines

_TOO_DEEP = f"the JSON nests deeper than the limit of {limits.JSON_DEPTH} levels"


class JsonLines(Table):
    def __init__(self, stream: io.BufferedReader) -> None:
        self._encoding = json.detect_encoding(stream.peek())
        self._lines = read_lines(stream, self._encoding, newline="\n")

    def rows(self) -> Iterator[Row]:
        for number, line in enumerate(self._lines, 1):
            if line.isspace():
                continue
            place = f"line {number}"
            try:
                if cause := decoding_error(line, self._encoding):
                    raise InputError(cause)
                # Joining files with `cat` leaves byte-order marks in the middle.
                yield _row(place, _parse(line.removeprefix("\ufeff")), line)
            except InputError as error:
                yield Row(place, raw=line, error=str(error))

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[RowWriter]:
        text = codecs.getwriter(self._encoding)(stream, "surrogateescape")
        yield lambda row: text.write(row.raw if row.raw.endswith("\n") else row.raw + "\n")


class JsonArray(Table):
    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._read_since_item = 0
        if stream.peek().startswith(codecs.BOM_UTF8):
            stream.read(len(codecs.BOM_UTF8))

    def read(self, size: int) -> bytes:
        """Feed the parser, but never without end."""
        data = self._stream.read1(size)
        self._read_since_item += len(data)
        if self._read_since_item > limits.RECORD_BYTES:
            raise limits.too_large("a record", limits.RECORD_BYTES)
        return data

    def rows(self) -> Iterator[Row]:
        import ijson

        items = ijson.items(self._shallow(ijson.parse(self, use_float=True)), "item")
        number = 0
        try:
            for number, item in enumerate(items, 1):
                self._read_since_item = 0
                yield _row(f"record {number}", item, item)
        except ijson.JSONError as error:
            raise InputError(f"the JSON is broken after {number} records ({cause_of(error)})") from error

    @staticmethod
    def _shallow(events: Iterator[tuple[str, str, Any]]) -> Iterator[tuple[str, str, Any]]:
        depth = 0
        for event in events:
            depth += event[1].startswith("start") - event[1].startswith("end")
            if depth > limits.JSON_DEPTH:
                raise InputError(_TOO_DEEP)
            yield event

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[RowWriter]:
        with array_writer(stream) as write:
            yield lambda row: write(row.raw)


class JsonWhole(Table):
    """A document parsed at once: parallel columns, a wrapped list of records, or a single record."""

    def __init__(self, stream: io.BufferedReader) -> None:
        data = limits.read_whole(stream, limits.FILE_BYTES)
        self._items, self._rebuild = _unwrap(_parse(data.decode(json.detect_encoding(data))))

    def rows(self) -> Iterator[Row]:
        return (_row(f"record {at + 1}", item, at) for at, item in enumerate(self._items))

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[RowWriter]:
        chosen: list[int] = []
        yield lambda row: chosen.append(row.raw)
        stream.write(_dump(self._rebuild(chosen)) + b"\n")


def open_json(stream: io.BufferedReader) -> Table:
    head = stream.peek()
    is_array = head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
    return JsonArray(stream) if is_array and b"\0" not in head[:4] else JsonWhole(stream)


@contextmanager
def array_writer(stream: BinaryIO) -> Iterator[Callable[[Any], None]]:
    """Write a JSON array item by item."""
    separator = b"\n"

    def write(item: Any) -> None:
        nonlocal separator
        stream.write(separator + _dump(item))
        separator = b",\n"

    stream.write(b"[")
    yield write
    stream.write(b"\n]\n")


def _unwrap(whole: Any) -> tuple[list[Any], Callable[[list[int]], Any]]:
    """The records, and a function that builds the same shape from some of their indices."""
    if not isinstance(whole, dict):
        items = whole if isinstance(whole, list) else [whole]
        return items, lambda chosen: [items[at] for at in chosen]
    cells = list(whole.values())
    lists = [
        key for key, cell in whole.items() if isinstance(cell, list) and cell and isinstance(cell[0], dict)
    ]
    has_text = any(isinstance(cell, str) and len(cell) > 200 for cell in cells)
    if len(lists) == 1 and not has_text:
        items = whole[lists[0]]
        return items, lambda chosen: {**whole, lists[0]: [items[at] for at in chosen]}
    if cells and all(isinstance(cell, list) for cell in cells):
        if len({len(cell) for cell in cells}) > 1:
            raise InputError(f"the lists {', '.join(whole)} differ in length")
        items = [dict(zip(whole, row, strict=True)) for row in zip(*cells, strict=True)]
        return items, lambda chosen: {key: [cell[at] for at in chosen] for key, cell in whole.items()}
    return [whole], lambda chosen: whole if chosen else []


def _row(place: str, item: Any, raw: Any) -> Row:
    if isinstance(item, dict):
        return Row(place, item, raw)
    if isinstance(item, str):
        return Row(place, {"text": item}, raw)
    return Row(place, raw=raw, error="the record is not a JSON object")


def _parse(text: str) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        cause = str(error).replace("line 1 column", "column")
        raise InputError(f"the JSON is broken ({cause})") from None
    if text.count("[") + text.count("{") > limits.JSON_DEPTH:
        level = [value]
        for _ in range(limits.JSON_DEPTH):
            level = [
                inner
                for outer in level
                for inner in (outer.values() if isinstance(outer, dict) else outer)
                if isinstance(inner, dict | list)
            ]
        if level:
            raise InputError(_TOO_DEEP)
    return value


def _dump(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
