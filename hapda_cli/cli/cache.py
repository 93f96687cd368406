"""`hapda cache`."""

from __future__ import annotations

import json
import re
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Exit, Option, Typer

from hapda_cli.cli.progress import showing_progress
from hapda_cli.cli.terminal import printable, stdout
from hapda_cli.errors import UsageError
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.store.cache import Cache
    from hapda_cli.store.upkeep import Part

app = Typer()

Folder = Annotated[
    Path | None, Option("--cache", metavar="DIR", help="Default: HAPDA_CACHE, or your cache folder.")
]
AsJson = Annotated[bool, Option("--json", help="One JSON object, with each signature in full.")]
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


def _open(context: Context, folder: Path | None) -> Cache:
    """--cache may come before the subcommand or after it."""
    from hapda_cli.stages.cache import open_cache

    folder = folder or context.obj
    if folder and not folder.is_dir():
        raise UsageError(f"There is no folder {folder}.")
    return open_cache(Settings(cache=folder))


def _bytes(size: str) -> float:
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)b?", size.lower()):
        return float(match[1]) * _UNITS[match[2]]
    raise UsageError(f"--max-size takes a size such as 500MB or 2GB, not {size}.")


def _files(count: int, size: int) -> str:
    from rich.filesize import decimal

    return f"{count:,} file{'' if count == 1 else 's'}, {decimal(size)}"


def _amount(parts: list[Part]) -> str:
    return _files(len(parts), sum(part.size for part in parts))


def _say(line: str) -> None:
    stdout.print(printable(line), soft_wrap=True)


@app.callback(invoke_without_command=True)
def cache(context: Context, folder: Folder = None, as_json: AsJson = False) -> None:
    """Show, verify, compact or prune the stored statistics. It is safe while other runs use them."""
    context.obj = folder
    if context.invoked_subcommand is None:
        show(context, folder, as_json)


@app.command()
def show(context: Context, folder: Folder = None, as_json: AsJson = False) -> None:
    """What is stored, for each pass of a model."""
    from rich.filesize import decimal

    from hapda_cli.stages.cache import LimitedCache
    from hapda_cli.store.upkeep import holdings

    store = _open(context, folder)
    with showing_progress("files") as progress:
        held = holdings(store, progress)
    limit = store.limit if isinstance(store, LimitedCache) else None
    size = sum(one.size for one in held)
    if as_json:
        passes = [asdict(one) for one in held]
        print(json.dumps({"folder": str(store.root.parent), "size": size, "limit": limit, "passes": passes}))
        return
    policy = f"It is kept under {decimal(limit)}." if limit else "It is pruned only when you ask."
    _say(f"{store.root.parent}: {_files(sum(one.files for one in held), size)}. {policy}")
    if held:
        stdout.print(
            f"\n{'Pass':<26}{'Precision':<10}{'Texts':>11}{'Files':>8}{'Size':>11}  Last used", style="bold"
        )
    for one in held:
        day = time.strftime("%Y-%m-%d", time.localtime(one.used))
        precision = one.signature.get("dtype", "")
        _say(f"{one.folder:<26}{precision:<10}{one.rows:>11,}{one.files:>8,}{decimal(one.size):>11}  {day}")


@app.command()
def verify(context: Context, folder: Folder = None) -> None:
    """Check every file against its checksums, and delete the damaged. Exits with 3 if there were any."""
    from hapda_cli.store import upkeep

    with showing_progress("files") as progress:
        checked, damaged = upkeep.verify(_open(context, folder), progress)
    _say(f"Files checked: {checked:,}. Damaged: {len(damaged):,}.")
    raise Exit(3 if damaged else 0)


@app.command()
def compact(context: Context, folder: Folder = None) -> None:
    """Join small files into larger ones."""
    from hapda_cli.store import upkeep

    store = _open(context, folder)
    before = _amount(upkeep.parts_of(store))
    with showing_progress("files") as progress:
        upkeep.compact(store, progress)
    _say(f"Before: {before}. After: {_amount(upkeep.parts_of(store))}.")


@app.command()
def prune(
    context: Context,
    folder: Folder = None,
    max_size: Annotated[str | None, Option(metavar="SIZE", help="Keep at most this, such as 2GB.")] = None,
    older_than: Annotated[
        float | None, Option(metavar="DAYS", min=0, help="Remove what has been unused for longer.")
    ] = None,
) -> None:
    """Remove the least recently used statistics."""
    from hapda_cli.store import upkeep

    if max_size is None and older_than is None:
        raise UsageError("Say how much to keep, with --max-size or --older-than.")
    store = _open(context, folder)
    removed = upkeep.prune(store, None if max_size is None else _bytes(max_size), older_than)
    _say(f"Removed: {_amount(removed)}. Left: {_amount(upkeep.parts_of(store))}.")


@app.command()
def clear(context: Context, folder: Folder = None) -> None:
    """Remove all statistics. Downloaded models stay."""
    prune(context, folder, max_size="0")
