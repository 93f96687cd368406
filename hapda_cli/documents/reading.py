"""The one way in for every command."""

import io
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hapda_cli.errors import InputError, UsageError
from hapda_cli.records import Document, Label

from . import limits
from .columns import ColumnError, Columns, header_names
from .encoding import decode
from .formats import TABLE_FORMATS, format_of
from .labels import label_in_words
from .layout import Origin, TableReader, failure
from .office import pdf_text, word_text
from .sources import Source, describe, find_sources, open_source, valid_unicode
from .tables import open_table
from .web import html_text

log = logging.getLogger(__name__)

_FIND_ALL = Columns()


def read_documents(
    paths: Sequence[str | Path],
    columns: Columns = _FIND_ALL,
    *,
    labelled: bool = False,
    on_table: Callable[[Origin], None] | None = None,
) -> Iterator[Document]:
    """Stream the documents in files, folders, patterns and `-`.

    What cannot be read comes as a document with `error` set. With `labelled`, the label mapping is
    logged, and one that cannot be known raises a UsageError. `on_table` hears of each table as it is
    opened, even one that turns out to have no rows.
    """
    announced: set[Path] = set()
    for source in find_sources(paths):
        origin = Origin(source)
        try:
            with open_source(source) as stream:
                origin = Origin(source, format_of(source, stream, header_names(columns)))
                if origin.format in TABLE_FORMATS:
                    table = open_table(origin.format, stream, source.name, header_names(columns))
                    origin = Origin(source, origin.format, table)
                    if on_table:
                        on_table(origin)
                    yield from TableReader(origin, columns, labelled).documents(table)
                else:
                    text = _extract(origin.format, stream, source.name)
                    label = _label_of_folder(source, announced) if labelled else None
                    yield Document(source.name, text, source.name, label, origin=origin)
        except UsageError:
            raise
        except Exception as error:  # the parsers of damaged files raise nearly anything
            unread = (
                "; the table was read no further"
                if origin.table and not isinstance(error, ColumnError)
                else ""
            )
            yield failure(origin, describe(error) + unread)


def read_rows(path: str | Path) -> Iterator[dict[str, Any]]:
    """Stream a plain table's rows. Any fault in it raises an InputError."""
    source = Source(None if str(path) == "-" else Path(path), Path(path))
    place = source.name
    try:
        with open_source(source) as stream:
            form = format_of(source, stream, frozenset(["id"]))
            if form not in TABLE_FORMATS:
                raise InputError(f"not a table in one of the formats {', '.join(TABLE_FORMATS)}")
            for row in open_table(form, stream, source.name, frozenset(["id"])).rows():
                if row.error:
                    place += f", {row.place}"
                    raise InputError(row.error)
                yield row.values
    except Exception as error:
        raise InputError(f"{place}: {describe(error)}.") from error


def _extract(form: str, stream: io.BufferedReader, name: str) -> str:
    if form == "pdf":
        text = pdf_text(limits.read_whole(stream, limits.FILE_BYTES), name)
    elif form == "docx":
        text = word_text(limits.read_whole(stream, limits.FILE_BYTES))
    else:
        text = decode(limits.read_whole(stream, limits.RECORD_BYTES), name)
        text = html_text(text) if form == "html" else text
    limits.check_length(len(text))
    return valid_unicode(text)


def _label_of_folder(source: Source, announced: set[Path]) -> Label | None:
    """A file in a folder named `human` or `machine` takes that label."""
    if source.path is None:
        return None
    for folder in source.path.parents[: len(source.relative.parts)]:
        if label := label_in_words(folder.name):
            if folder not in announced:
                log.info("Labels in %s: its files are %s, as its name says.", folder, label)
                announced.add(folder)
            return label
    return None
