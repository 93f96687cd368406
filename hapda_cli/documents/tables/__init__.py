"""Tables of every format behind one interface."""

import io

from .base import Row, RowWriter, Table
from .delimited import Delimited
from .json_tables import JsonLines, open_json

__all__ = ["Row", "RowWriter", "Table", "open_table", "spreadsheet_safe"]


def open_table(form: str, stream: io.BufferedReader, name: str, header_names: frozenset[str]) -> Table:
    """`header_names` help to find the header below a title."""
    if form == "jsonl":
        return JsonLines(stream)
    if form == "json":
        return open_json(stream)
    if form == "xlsx":
        from .excel import Workbook

        return Workbook(stream, name, header_names)
    if form == "parquet":
        from .parquet import Parquet

        return Parquet(stream)
    return Delimited(stream, name, "\t" if form == "tsv" else ",", header_names)


def spreadsheet_safe(cell: str) -> str:
    """Keep a spreadsheet from taking a cell of text for a formula."""
    risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
