"""Where `classify` writes, and the checks that keep it away from its input."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from hapda_cli.errors import UsageError
from hapda_cli.files import atomic_write

from .sources import expand, packed_for

PILES = ("kept", "flagged", "undecided", "failed")
STDOUT = Path("-")


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Either a folder for any input, or one file for each pile of a single table. `-` is standard output."""

    folder: Path | None = None
    kept: Path | None = None
    flagged: Path | None = None
    # Without it, undecided records stay with the kept ones.
    undecided: Path | None = None
    failed: Path | None = None
    predictions: Path | None = None
    predictions_format: Literal["raid", "semeval"] = "raid"

    @property
    def pile_files(self) -> dict[str, Path]:
        return {pile: path for pile in PILES if (path := getattr(self, pile))}

    @property
    def files(self) -> list[Path]:
        return [*self.pile_files.values(), *filter(None, [self.predictions])]


def input_roots(paths: Sequence[str | Path]) -> list[Path]:
    return [root for given in paths if str(given) != "-" for root in expand(given)]


def check_outputs(outputs: Outputs, paths: Sequence[str | Path]) -> None:
    roots = input_roots(paths)
    if outputs.pile_files and outputs.folder:
        raise UsageError("--out writes every pile, so it cannot be combined with --kept and the like.")
    if outputs.pile_files and (len(paths) > 1 or len(roots) > 1 or any(root.is_dir() for root in roots)):
        raise UsageError("--kept and the like split a single table. For several files use --out DIR.")
    folders = [outputs.folder / pile for pile in PILES] if outputs.folder else []
    places = [Path(os.path.realpath(path)) for path in (*outputs.files, *folders)]
    if len(set(places)) < len(places):
        raise UsageError("Two outputs name the same file.")
    for path in outputs.files:
        if path != STDOUT and path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a regular file. Use - for standard output.")
    if any(str(given) == "-" for given in paths):
        _check_against_stdin(outputs.files)
    for root in roots:
        real = Path(os.path.realpath(root))
        for place in places:
            if place.is_relative_to(real) or real.is_relative_to(place):
                raise UsageError(f"The output {place} would overwrite or mix with the input {root}.")


def _check_against_stdin(files: list[Path]) -> None:
    for path in files:
        with suppress(OSError):  # a new file, or a stdin that is no file
            if os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno())):
                raise UsageError(f"The output {path} would overwrite the input.")


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """A file that appears only when it is whole, compressed as its name says."""
    if path == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with atomic_write(path) as stream, packed_for(path, stream) as packed:
            yield packed
