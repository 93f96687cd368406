"""One Parquet file of the cache: a row for each text, a list column for each statistic."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hapda_cli.files import atomic_write
from hapda_cli.records import Array, Stats

FORMAT_VERSION = 1
# A lookup decodes a whole row group, so they are kept small.
ROW_GROUP = 128
_SIGNATURE = b"hapda.signature"


class DamagedPart(Exception):
    """The file is not what was written."""


def _list_array(rows: list[Array]) -> pa.ListArray:
    offsets = np.concatenate([[0], np.cumsum([len(row) for row in rows])]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, np.concatenate(rows))


def to_table(signature: bytes, rows: Mapping[str, Stats]) -> pa.Table:
    names = next(iter(rows.values()))
    columns = {name: _list_array([stats[name] for stats in rows.values()]) for name in names}
    metadata = {b"hapda.version": str(FORMAT_VERSION).encode(), _SIGNATURE: signature}
    return pa.table({"digest": list(rows), **columns}, metadata=metadata)


def write_part(folder: Path, table: pa.Table) -> Path:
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
            row_group_size=ROW_GROUP,
            compression="zstd",
            use_dictionary=False,
            column_encoding=encodings,
            write_statistics=False,
            write_page_checksum=True,
        )
    return path


def read_table(
    path: Path, signature: bytes, groups: Iterable[int] | None = None, columns: list[str] | None = None
) -> pa.Table:
    """Some or all row groups, checked against their checksums. A missing file is not damage."""
    with pa.OSFile(str(path)) as source:
        try:
            file = pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)
            if (file.metadata.metadata or {}).get(_SIGNATURE) != signature:
                raise DamagedPart("its signature is not that of its folder")
            wanted = range(file.num_row_groups) if groups is None else groups
            return file.read_row_groups(wanted, columns, use_threads=False)
        except (pa.ArrowException, OSError, UnicodeError, IndexError) as error:
            raise DamagedPart(str(error).partition("\n")[0]) from error


def read_digests(path: Path, signature: bytes) -> list[str]:
    return read_table(path, signature, columns=["digest"])["digest"].to_pylist()


def read_rows(path: Path, signature: bytes, rows: Mapping[int, str]) -> dict[str, Stats]:
    """The statistics at some row numbers, each of which must hold the digest given for it."""
    by_group: dict[int, list[int]] = defaultdict(list)
    for row in rows:
        by_group[row // ROW_GROUP].append(row)
    groups = sorted(by_group)
    found: dict[str, Stats] = {}
    for start in range(0, len(groups), 8):
        some = groups[start : start + 8]
        places = {
            rows[row]: index * ROW_GROUP + row % ROW_GROUP
            for index, group in enumerate(some)
            for row in by_group[group]
        }
        found.update(_pick(read_table(path, signature, some), places))
    return found


def _pick(table: pa.Table, places: Mapping[str, int]) -> dict[str, Stats]:
    digests = table["digest"].to_pylist()
    if any(digests[place : place + 1] != [key] for key, place in places.items()):
        raise DamagedPart("its rows are not those that were written")
    found: dict[str, Stats] = {key: {} for key in places}
    for name in table.column_names[1:]:
        column = table[name].combine_chunks()
        # DLPack, since Arrow's own conversion imports pandas wherever that is installed.
        values, offsets = np.from_dlpack(column.values), np.from_dlpack(column.offsets).tolist()
        for key, place in places.items():
            # A view would keep the whole row group in memory.
            found[key][name] = values[offsets[place] : offsets[place + 1]].copy()
    return found
