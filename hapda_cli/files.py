"""Writing a file whole or not at all."""

import errno
import os
import platform
import re
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
_UNFINISHED_HERE = re.compile(rf"\..*\.{_HOST}-(\d+)-[0-9a-f]{{8}}\.part", re.S)


@contextmanager
def atomic_write(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a stream whose contents replace `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    # The leading dot hides the unfinished file from Parquet readers and from folder walks.
    unfinished = path.with_name(f".{path.name[:48]}.{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:8]}.part")
    try:
        with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(path)
    except OSError as error:
        if error.errno in _DISK_FULL:
            error.filename = str(path if error.filename in (None, str(unfinished)) else error.filename)
        raise
    finally:
        unfinished.unlink(missing_ok=True)


@lru_cache(1024)
def _remove_abandoned(folder: Path) -> None:
    """Delete, once a run, the unfinished files that this machine's killed processes left in a folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if match := _UNFINISHED_HERE.fullmatch(entry.name):
                import psutil

                if not psutil.pid_exists(int(match[1])):
                    Path(entry).unlink(missing_ok=True)
