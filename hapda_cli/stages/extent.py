"""How many records an input holds, counted without parsing them, for the time left."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

from hapda_cli.documents.formats import TABLE_FORMATS, format_of, named_format
from hapda_cli.documents.sources import Source, find_sources, open_source

_BLOCK_BYTES = 1 << 20


def count_records(paths: Sequence[str | Path], stopped: Callable[[], bool] = bool) -> int | None:
    """None where counting would use up a pipe or cost as much as reading. A blank line counts as a record."""
    total = 0
    for source in find_sources(paths):
        count = _count(source, stopped)
        if count is None or stopped():
            return None
        total += count
    return total


def _count(source: Source, stopped: Callable[[], bool]) -> int | None:
    path = source.path
    if source.error or (path and not path.exists()):
        return 1
    if path is None or not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")):
        return None
    if named_format(path) not in (*TABLE_FORMATS, ""):
        return 1
    try:
        with open_source(source) as stream:
            form = format_of(source, stream, frozenset())
            if form == "parquet" and stream.seekable():
                import pyarrow.parquet as pq

                return pq.read_metadata(stream).num_rows
            if form == "jsonl":
                return _lines(stream, stopped, quoted=False)
            if form in ("csv", "tsv"):
                return max(0, _lines(stream, stopped, quoted=True) - 1)
            return None if form in TABLE_FORMATS else 1
    except Exception:  # The reader meets the same fault, and reports it as one record.
        return 1


def _lines(stream: io.BufferedReader, stopped: Callable[[], bool], quoted: bool) -> int:
    lines, in_quotes, ended = 0, 0, True
    while not stopped() and (block := stream.read(_BLOCK_BYTES)):
        pieces = block.split(b'"') if quoted else [block]
        lines += b"".join(pieces[in_quotes::2]).count(b"\n")
        in_quotes = (in_quotes + len(pieces) - 1) % 2
        ended = block.endswith(b"\n")
    return lines + (not ended)
