"""Find the files behind paths, folders, patterns and `-`, and open them."""

import glob
import gzip
import io
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from hapda_cli.errors import HapdaError, InputError, cause_of

log = logging.getLogger(__name__)

COMPRESSION_SUFFIXES = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_COMPRESSION_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_HEAD_BYTES = 1 << 18
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Source:
    """One input file, or standard input if `path` is None."""

    path: Path | None
    # The path from the folder that was named, or else the bare file name.
    relative: Path
    error: str | None = None

    @property
    def name(self) -> str:
        return "stdin" if self.path is None else os.fsencode(self.path).decode(errors="backslashreplace")


def valid_unicode(text: str) -> str:
    """JSON escapes can spell half a character, which tokenizers and encoders refuse."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def find_sources(paths: Sequence[str | Path]) -> Iterator[Source]:
    for given in paths:
        yield from [Source(None, Path("stdin"))] if str(given) == "-" else _walk(expand(given))


def expand(given: str | Path) -> list[Path]:
    """What a pattern matches, or else the path itself."""
    matches = [] if os.path.lexists(given) else glob.glob(str(given), recursive=True)  # noqa: PTH207
    return [Path(match) for match in sorted(matches) or [str(given)]]


def _walk(roots: list[Path]) -> Iterator[Source]:
    walked: set[str] = set()
    inner: set[Path] = set()
    pending = [(root, root) for root in reversed(roots)]
    while pending:
        path, root = pending.pop()
        if path in inner:
            continue  # a pattern matched both a folder and what it holds
        if len(roots) > 1:
            inner.add(path)
        relative = Path(path.name) if path == root else path.relative_to(root)
        try:
            if not path.is_dir():
                special = path != root and path.exists() and not path.is_file()
                yield Source(path, relative, "not a regular file" if special else None)
            elif (real := os.path.realpath(path)) in walked:
                log.warning("Skipped %s: it links to a folder that was already read.", path)
            else:
                walked.add(real)
                pending += [(entry, root) for entry in reversed(_visible_entries(path))]
        except OSError as error:
            yield Source(path, relative, describe(error))


def _visible_entries(folder: Path) -> list[Path]:
    entries = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith((".", "~$")) or entry.name in ("__MACOSX", "Thumbs.db", "desktop.ini"):
            log.info("Skipped %s: hidden or temporary.", entry)
        else:
            entries.append(entry)
    return entries


class _Arriving(io.RawIOBase):
    """Hands on whatever has arrived, so that a buffer around it never waits on a live pipe."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def open_source(source: Source) -> Iterator[io.BufferedReader]:
    """The unpacked bytes of a source. Peeking shows enough of them to tell the format."""
    if source.error:
        raise InputError(source.error)
    with ExitStack() as stack:
        stream: Any
        if source.path is None:
            stream = io.BufferedReader(_Arriving(sys.stdin.buffer), _HEAD_BYTES)
        else:
            stream = stack.enter_context(source.path.open("rb", buffering=_HEAD_BYTES))
        head = stream.peek()
        for magic, compression in _COMPRESSION_MAGIC.items():
            if head.startswith(magic):
                unpacked = stack.enter_context(_unpack(stream, compression))
                stream = io.BufferedReader(_Arriving(unpacked), _HEAD_BYTES)
        yield stream


def _unpack(stream: BinaryIO, compression: str) -> Any:
    return gzip.open(stream) if compression == "gzip" else _zstd().open(stream)


@contextmanager
def packed_for(path: Path, stream: BinaryIO) -> Iterator[BinaryIO]:
    """Compress what is written to `stream` as the name `path` promises."""
    compression = COMPRESSION_SUFFIXES.get(path.suffix.lower())
    if compression is None:
        yield stream
        return
    packer: Any = (
        gzip.GzipFile("", "wb", 4, stream, mtime=0) if compression == "gzip" else _zstd().open(stream, "wb")
    )
    with packer:
        yield packer


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def describe(error: Exception) -> str:
    """The cause of a failure to read, for a person."""
    if isinstance(error, HapdaError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"the file is damaged or not what its name says ({cause_of(error)})"
