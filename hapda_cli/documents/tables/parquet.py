"""Parquet, a few rows at a time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from .. import limits
from .base import Row, RowWriter, Table

_BATCH_ROWS = 256
_BATCH_BYTES = 8 * limits.MEGABYTE
_GROUP_BYTES = 32 * limits.MEGABYTE


class Parquet(Table):
    def __init__(self, stream: BinaryIO) -> None:
        # The index is at the end, so a pipe has to be read whole.
        seekable = stream if stream.seekable() else io.BytesIO(limits.read_whole(stream, limits.FILE_BYTES))
        self._file = pq.ParquetFile(seekable, buffer_size=1 << 20, pre_buffer=False)
        self._schema = self._file.schema_arrow
        self.columns = self._schema.names

    def rows(self) -> Iterator[Row]:
        number = 0
        for index in range(self._file.num_row_groups):
            group = self._file.metadata.row_group(index)
            row_bytes = max(1, group.total_byte_size // max(1, group.num_rows))
            size = max(1, min(_BATCH_ROWS, _BATCH_BYTES // row_bytes))
            for batch in self._file.iter_batches(size, row_groups=[index], use_threads=False):
                for at, values in enumerate(batch.to_pylist()):
                    number += 1
                    yield Row(f"row {number}", values, (batch, at))

    @contextmanager
    def writer(self, stream: BinaryIO) -> Iterator[RowWriter]:
        group: list[Any] = []
        # Neighbouring rows of one batch, copied out together so that the rest of it can be freed.
        batch: Any = None
        chosen: list[int] = []
        group_bytes = 0

        def flush(finished: bool) -> None:
            nonlocal group_bytes
            if chosen:
                group.append(pa.concat_batches([batch.slice(at, 1) for at in chosen]))
                group_bytes += group[-1].nbytes
                chosen.clear()
            if group and (finished or group_bytes > _GROUP_BYTES):
                output.write_table(pa.Table.from_batches(group, self._schema))
                group.clear()
                group_bytes = 0

        def write(row: Row) -> None:
            nonlocal batch
            if row.raw[0] is not batch:
                flush(finished=False)
            batch = row.raw[0]
            chosen.append(row.raw[1])

        with pq.ParquetWriter(stream, self._schema, compression="zstd") as output:
            yield write
            flush(finished=True)
