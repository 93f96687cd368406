"""Showing, checking and shrinking a cache. Other processes may use it meanwhile: at worst they recompute."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from hapda_cli.records import Progress, no_progress
from hapda_cli.store.cache import Cache, discard
from hapda_cli.store.index import Index, index_path
from hapda_cli.store.parts import DamagedPart, is_part, read_summary, read_table, write_part

log = logging.getLogger(__name__)

# A lookup parses a file's whole footer, so a file is compacted to this many texts and no more.
_FULL_ROWS = 512
_FULL_BYTES = 16_000_000
_ABANDONED_SECONDS = 3600
_DAY = 86_400


@dataclass(frozen=True)
class Part:
    used: float
    path: Path
    size: int


@dataclass
class Holding:
    """What one folder holds. A text that two processes ran at once has two rows until it is compacted."""

    folder: str
    signature: dict[str, Any] = field(default_factory=dict)
    files: int = 0
    rows: int = 0
    size: int = 0
    used: float = 0


def _folders(cache: Cache) -> list[Path]:
    return sorted(cache.root.glob(f"*-{'[0-9a-f]' * 16}/"))


def parts_of(cache: Cache) -> list[Part]:
    """Every file of statistics, least recently used first."""
    parts = []
    for folder in _folders(cache):
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                if is_part(path.name):
                    status = path.stat()
                    parts.append(Part(status.st_mtime, path, status.st_size))
    return sorted(parts, key=lambda part: part.used)


def _counted(parts: list[Part], progress: Progress) -> Iterator[Part]:
    for done, part in enumerate(parts):
        progress(done, len(parts), "")
        yield part


def holdings(cache: Cache, progress: Progress = no_progress) -> list[Holding]:
    found: dict[str, Holding] = {}
    for part in _counted(parts_of(cache), progress):
        held = found.setdefault(part.path.parent.name, Holding(part.path.parent.name))
        held.files, held.size, held.used = held.files + 1, held.size + part.size, part.used
        try:
            held.signature, rows = read_summary(part.path)
            held.rows += rows
        except FileNotFoundError:
            continue
        except DamagedPart as damage:
            log.warning("%s is damaged (%s); `hapda cache verify` removes it.", part.path, damage)
    return [found[name] for name in sorted(found)]


def verify(cache: Cache, progress: Progress = no_progress) -> tuple[int, list[Path]]:
    """Read everything and delete what is damaged. Returns how many files were read, and the damaged ones."""
    parts, damaged = parts_of(cache), []
    for part in _counted(parts, progress):
        try:
            read_table(part.path)
        except FileNotFoundError:
            continue
        except DamagedPart as damage:
            discard(part.path, damage)
            damaged.append(part.path)
    if parts and not cache.with_index(Index.is_sound):
        cache.forget_index()
    _tidy(cache)
    return len(parts), damaged


def compact(cache: Cache, progress: Progress = no_progress) -> None:
    """Join small files, in the order of their use, and keep each text in them once."""
    small: dict[Path, list[Part]] = defaultdict(list)
    rows: dict[Path, int] = defaultdict(int)
    for part in _counted(parts_of(cache), progress):
        folder = part.path.parent
        with suppress(FileNotFoundError, DamagedPart):
            count = read_summary(part.path)[1]
            if count >= _FULL_ROWS / 2 or part.size >= _FULL_BYTES / 2:
                continue
            if rows[folder] + count > _FULL_ROWS or sum(p.size for p in small[folder]) > _FULL_BYTES / 2:
                _join(small.pop(folder))
                rows[folder] = 0
            small[folder].append(part)
            rows[folder] += count
    for parts in small.values():
        _join(parts)
    _tidy(cache)


def _join(parts: list[Part]) -> None:
    """The new file is in place before the old ones go, so a kill at any moment loses nothing."""
    tables = {}
    for path in sorted(part.path for part in parts):
        try:
            tables[path] = read_table(path)
        except FileNotFoundError:
            continue
        except DamagedPart as damage:
            discard(path, damage)
    if len(tables) < 2:
        return
    owners = {key: path for path in reversed(tables) for key in tables[path]["digest"].to_pylist()}
    joined = pa.concat_tables(
        tables[part.path].filter(
            [owners[key] == part.path for key in tables[part.path]["digest"].to_pylist()]
        )
        for part in parts
        if part.path in tables
    )
    written, _ = write_part(parts[0].path.parent, joined)
    with suppress(FileNotFoundError):
        os.utime(written, (parts[-1].used, parts[-1].used))
    _delete(tables)


def prune(cache: Cache, most_bytes: float | None = None, most_days: float | None = None) -> list[Part]:
    """Delete what has gone unused for too long, then the least recently used until the rest fits."""
    parts = parts_of(cache)
    excess = 0 if most_bytes is None else sum(part.size for part in parts) - most_bytes
    oldest = 0 if most_days is None else time.time() - most_days * _DAY
    removed = []
    for part in parts:
        if excess <= 0 and part.used >= oldest and most_bytes != 0:
            break
        removed.append(part)
        excess -= part.size
    _delete(part.path for part in removed)
    _tidy(cache)
    return removed


def _delete(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _tidy(cache: Cache) -> None:
    """Remove what killed writers and departed hosts left, and bring the index up to date."""
    if not cache.root.exists():
        return
    _delete(_older(cache.root.glob("*/.*.part"), _ABANDONED_SECONDS))
    own = index_path(cache.root).stem + "."
    _delete(_older((p for p in cache.root.glob(".index-*") if not p.name.startswith(own)), 30 * _DAY))

    def refresh(index: Index) -> None:
        for folder in index.folders() | {folder.name for folder in _folders(cache)}:
            cache.synchronise(index, folder)
        index.sweep()

    cache.with_index(refresh)


def _older(paths: Iterable[Path], seconds: float) -> Iterator[Path]:
    for path in paths:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - seconds:
                yield path
