"""Tell a source's format from its name, or from its first bytes if the name says nothing."""

import io
import re
from pathlib import Path

from hapda_cli.errors import InputError

from .sources import COMPRESSION_SUFFIXES, Source

TABLE_FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx", "parquet")
_ALIASES = {"ndjson": "jsonl", "tab": "tsv", "xlsm": "xlsx", "pq": "parquet", "htm": "html", "xhtml": "html"}
_TEXT = ("txt", "text", "md", "markdown", "rst")
_CONVERT_TO = {
    "DOCX or PDF": ("doc", "odt", "rtf", "pages", "epub", "pptx", "ppt", "odp"),
    "XLSX or CSV": ("xls", "ods", "numbers"),
}
_OPENINGS = {
    "pdf": re.compile(rb"%PDF-"),
    "parquet": re.compile(rb"PAR1"),
    "docx": re.compile(rb"PK\x03\x04.*?word/", re.S),
    "xlsx": re.compile(rb"PK\x03\x04.*?xl/", re.S),
    "html": re.compile(rb"\s*+<(?:!doctype html|html)", re.I),
    "jsonl": re.compile(rb'\s*+\{ *(?:"|\Z)'),
    "json": re.compile(rb'\s*+(?:\[\s*+\{|\{\s*+")'),
}
_SECOND_LINE_OF_JSON = re.compile(rb"\}[ \r]*\n\s*\{")


def named_format(path: Path) -> str:
    """The format that a name promises, under any compression: `csv` for `a.CSV.gz`."""
    unpacked = path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path
    suffix = unpacked.suffix.lower().removeprefix(".")
    return _ALIASES.get(suffix, suffix)


def format_of(source: Source, stream: io.BufferedReader, header_names: frozenset[str]) -> str:
    """`header_names` are the column names that mark a nameless stream as a delimited table."""
    suffix = named_format(source.relative)
    head = stream.peek().removeprefix(b"\xef\xbb\xbf")
    if suffix == "json" and _OPENINGS["jsonl"].match(head) and _SECOND_LINE_OF_JSON.search(head):
        return "jsonl"
    if suffix == "jsonl" and head.lstrip().startswith(b"[") and _OPENINGS["json"].match(head):
        return "json"
    if suffix in (*TABLE_FORMATS, "html", "docx", "pdf"):
        return suffix
    if suffix in _TEXT:
        return "text"
    for formats, suffixes in _CONVERT_TO.items():
        if suffix in suffixes:
            raise InputError(f"hapda does not read .{suffix} files; save it as {formats}")
    for name, opening in _OPENINGS.items():
        if opening.match(head):
            return name
    first_line = head[:2000].partition(b"\n")[0].decode(errors="replace").strip().lower()
    cells = [cell.strip('"') for cell in re.split("[,;\t]", first_line)]
    if len(cells) > 1 and not header_names.isdisjoint(cells) and all(cell == cell.strip() for cell in cells):
        return "tsv" if "\t" in first_line else "csv"
    return "text"
