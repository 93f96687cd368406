"""Read a stream of text line by line, in bounded memory."""

import io
import re
from collections.abc import Iterator
from typing import Any

from .. import limits

_UNDECODED = re.compile("[\udc80-\udcff]")


def read_lines(stream: Any, encoding: str, newline: str) -> Iterator[str]:
    """Lines with their ends. Bytes that do not decode are kept, to spoil only their own row."""
    text = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline=newline)
    while line := text.readline(limits.RECORD_BYTES + 1):
        if len(line) > limits.RECORD_BYTES:
            raise limits.too_large("a line", limits.RECORD_BYTES)
        yield line


def decoding_error(raw: str, encoding: str) -> str | None:
    if raw.isascii() or not _UNDECODED.search(raw):
        return None
    return f"the row is not valid {encoding.replace('_', '-').removesuffix('-sig').upper()} like the rest"
