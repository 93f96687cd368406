"""One Parquet file of the cache: a row for each text, a list column for each statistic."""

import binascii
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from hapda_cli.errors import cause_of
from hapda_cli.files import atomic_write
from hapda_cli.records import Array, Stats, digest

FORMAT_VERSION = 1
# A lookup decodes a whole row group, so they are kept small.
_ROW_GROUP = 16
_GROUPS_AT_ONCE = 8
_SIGNATURE = b"hapda.signature"


class DamagedPart(Exception):
    """The file is not what was written."""


def _offsets(rows: Iterable[Sized]) -> pa.Buffer:
    return pa.py_buffer(np.cumsum([0, *map(len, rows)], dtype=np.int32))


def _list_array(rows: list[Array]) -> pa.ListArray:
    joined = np.concatenate(rows)
    values = pa.Array.from_buffers(
        pa.from_numpy_dtype(joined.dtype), len(joined), [None, pa.py_buffer(joined)]
    )
    return pa.Array.from_buffers(pa.list_(values.type), len(rows), [None, _offsets(rows)], children=[values])


def to_table(signature: bytes, rows: Mapping[str, Stats]) -> pa.Table:
    """From buffers, since Arrow's own conversions import pandas wherever that is installed."""
    names = list(next(iter(rows.values())))
    digests = pa.StringArray.from_buffers(len(rows), _offsets(rows), pa.py_buffer("".join(rows).encode()))
    columns = [_list_array([stats[name] for stats in rows.values()]) for name in names]
    metadata = {b"hapda.version": str(FORMAT_VERSION).encode(), _SIGNATURE: signature}
    return pa.Table.from_arrays([digests, *columns], ["digest", *names], metadata=metadata)


def is_part(name: str) -> bool:
    return name.endswith(".parquet") and not name.startswith(".")


def write_part(folder: Path, table: pa.Table) -> tuple[Path, int]:
    """The new file, and its size."""
    path = folder / f"{uuid.uuid4().hex}.parquet"
    encodings = {
        f"{field.name}.list.element": "DELTA_BINARY_PACKED" if field.name == "end" else "BYTE_STREAM_SPLIT"
        for field in table.schema
        if field.name != "digest"
    }
    with atomic_write(path, mode=0o600) as stream:
        pq.write_table(
            table,
            stream,
            row_group_size=_ROW_GROUP,
            compression="zstd",
            use_dictionary=False,
            column_encoding=encodings,
            write_statistics=False,
            write_page_checksum=True,
        )
        return path, stream.tell()


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    """Pages are checked against their checksums. A missing file or a failing disk is not damage."""
    with pa.OSFile(str(path)) as source:
        try:
            file = pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)
            _check_footer(file, path.parent.name)
            yield file
        except (pa.ArrowException, OSError, ValueError, LookupError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise DamagedPart(cause_of(error)) from error


def _check_footer(file: pq.ParquetFile, folder: str) -> None:
    """It has no checksum, but the folder's name vouches for the signature, and columns are listed twice."""
    metadata = file.metadata.metadata or {}
    if not folder.endswith(f"-{digest(metadata.get(_SIGNATURE, b'').decode())[:16]}"):
        raise DamagedPart("its signature is not that of its folder")
    if not file.schema_arrow.equals(_stated_schema(metadata[b"ARROW:schema"])):
        raise DamagedPart("its columns are not those that were written")


@lru_cache(64)
def _stated_schema(encoded: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(binascii.a2b_base64(encoded)))


def read_table(path: Path) -> pa.Table:
    with _opened(path) as file:
        table = file.read(use_threads=False)
        table.validate(full=True)
        if table.num_rows != file.metadata.num_rows:
            raise DamagedPart("some of its rows are missing")
        return table


def read_summary(path: Path) -> tuple[dict[str, Any], int]:
    """The signature and the number of rows."""
    with _opened(path) as file:
        return orjson.loads(file.metadata.metadata[_SIGNATURE]), file.metadata.num_rows


def read_digests(path: Path) -> list[str]:
    with _opened(path) as file:
        return file.read(["digest"], use_threads=False)["digest"].to_pylist()


def read_rows(path: Path, rows: Mapping[int, str]) -> dict[str, Stats]:
    """The statistics at some row numbers, each of which must hold the digest given for it."""
    found: dict[str, Stats] = {}
    with _opened(path) as file:
        size = max(1, file.metadata.row_group(0).num_rows)
        by_group: dict[int, list[int]] = defaultdict(list)
        for row in sorted(rows):
            by_group[row // size].append(row)
        groups = list(by_group)
        for start in range(0, len(groups), _GROUPS_AT_ONCE):
            some = groups[start : start + _GROUPS_AT_ONCE]
            places = {
                rows[row]: index * size + row % size
                for index, group in enumerate(some)
                for row in by_group[group]
            }
            found.update(_pick(file.reader.read_row_groups(some, use_threads=False), places))
    return found


def _pick(table: pa.Table, places: Mapping[str, int]) -> dict[str, Stats]:
    digests = table["digest"].to_pylist()
    if any(digests[place : place + 1] != [key] for key, place in places.items()):
        raise DamagedPart("its rows are not those that were written")
    found: dict[str, Stats] = {key: {} for key in places}
    for name, chunked in zip(table.column_names[1:], table.columns[1:], strict=True):
        column = chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()
        # DLPack, which does not import pandas.
        values, offsets = np.from_dlpack(column.values), np.from_dlpack(column.offsets).tolist()
        for key, place in places.items():
            # A view would keep the whole row group in memory.
            found[key][name] = values[offsets[place] : offsets[place + 1]].copy()
    return found
