"""Write each record to the pile that its verdict names, in the form in which it came."""

import logging
import os
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType

from hapda_cli.errors import InputError, UsageError
from hapda_cli.files import atomic_write
from hapda_cli.records import Result

from .formats import TABLE_FORMATS, named_format
from .layout import Origin
from .outputs import PILES, STDOUT, Outputs, input_roots, open_output
from .tables import RowWriter, Table

log = logging.getLogger(__name__)


def pile_of(results: Sequence[Result]) -> str:
    """The pile of a record. A pair, which holds several texts, is kept only if they all are."""
    verdicts = {result.verdict for result in results}
    if "error" in verdicts:
        return "failed"
    if any(result.flagged for result in results):
        return "flagged"
    return "undecided" if "undecided" in verdicts else "kept"


class Piles:
    """A context in which to `add` results in input order. A table's files appear once all of it is in."""

    def __init__(self, outputs: Outputs, paths: Sequence[str | Path]) -> None:
        self._outputs = outputs
        folders = [_absolute(root if root.is_dir() else root.parent) for root in input_roots(paths)]
        self._base = Path(os.path.commonpath(folders)) if folders else Path()
        self.counts: Counter[str] = Counter()
        self._record: list[Result] = []
        self._without_rows: dict[Table | None, Origin] = {}
        # The table being written.
        self._table: Table | None = None
        self._files = ExitStack()
        self._targets: dict[str, Path] = {}
        self._writers: dict[str, RowWriter] = {}

    def __enter__(self) -> "Piles":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind:
            self._files.__exit__(kind, error, trace)
            return
        with self._files:
            for origin in list(self._without_rows.values()):
                self._begin(origin)
            self._finish()

    def expect(self, origin: Origin) -> None:
        """Note a table, so that its piles are written even if it has no rows."""
        self._without_rows[origin.table] = origin

    def add(self, result: Result) -> None:
        origin: Origin = result.document.origin
        self._record.append(result)
        if len(self._record) < origin.texts:
            return
        pile, self._record = pile_of(self._record), []
        self.counts[pile] += 1
        if origin.row is None:
            self._add_file(origin, pile, result.document.text)
            return
        if origin.table is not self._table:
            self._begin(origin)
        if pile == "undecided" and pile not in self._targets:
            pile = "kept"
        if pile in self._targets:
            self._writer(pile)(origin.row)
            if self._targets[pile] == STDOUT:
                sys.stdout.buffer.flush()

    def _begin(self, origin: Origin) -> None:
        self._finish()
        self._without_rows.pop(origin.table, None)
        self._table, self._targets = origin.table, self._targets_of(origin)
        for pile, target in self._targets.items():
            if named_format(target) in set(TABLE_FORMATS) - {
                origin.format,
                named_format(origin.source.relative),
            }:
                raise UsageError(f"{target} would hold {origin.format}, as the input does. Name it so.")
            if pile != "failed" or not self._outputs.folder:
                self._writer(pile)

    def _writer(self, pile: str) -> RowWriter:
        assert self._table
        if pile not in self._writers:
            stream = self._files.enter_context(open_output(self._targets[pile]))
            self._writers[pile] = self._files.enter_context(self._table.writer(stream))
        return self._writers[pile]

    def _finish(self) -> None:
        self._files.close()
        _remove_earlier(self._targets, but=list(self._writers))
        self._table, self._targets, self._writers = None, {}, {}

    def _add_file(self, origin: Origin, pile: str, text: str) -> None:
        """A document, or a table that failed as a whole."""
        self._without_rows.pop(origin.table, None)
        if origin.table is not None and origin.table is self._table:
            log.warning("%s could not be read to its end, so it was not split.", origin.source.name)
            self._files.__exit__(InputError, InputError(), None)
            self._table, self._targets, self._writers = None, {}, {}
        self._finish()
        if not self._outputs.folder:
            if pile != "failed":
                raise UsageError(f"{origin.source.name} is not a table. Use --out DIR to sort documents.")
            return
        targets, path = self._targets_of(origin), origin.source.path
        if path and path.is_file() and os.access(path, os.R_OK):
            with (
                path.open("rb") as original,
                atomic_write(targets[pile], path.stat().st_mode & 0o666) as copy,
            ):
                shutil.copyfileobj(original, copy)
        elif pile != "failed":  # a pipe can be read only once
            with atomic_write(targets[pile]) as copy:
                copy.write(text.encode())
        _remove_earlier(targets, but=[pile])

    def _targets_of(self, origin: Origin) -> dict[str, Path]:
        folder, path = self._outputs.folder, origin.source.path
        if folder is None:
            return self._outputs.pile_files
        piped = Path(f"stdin.{origin.format if origin.table else 'txt'}")
        relative = _absolute(path).relative_to(self._base) if path else piped
        targets = {pile: folder / pile / relative for pile in PILES}
        if path and path.exists() and any(t.exists() and t.samefile(path) for t in targets.values()):
            raise UsageError(f"The input {path} links into {folder}, where it would be overwritten.")
        return targets


def _remove_earlier(targets: dict[str, Path], but: list[str]) -> None:
    """An earlier run with another threshold may have put the same file on another pile."""
    for pile, target in targets.items():
        if pile not in but:
            target.unlink(missing_ok=True)


def _absolute(path: Path) -> Path:
    """Without `..`, and with links left as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100
