"""Statistics by signature and text digest. Files are only added or deleted, so processes can share them."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

from hapda_cli.errors import HapdaError
from hapda_cli.records import Signature, Stats
from hapda_cli.store.index import Index, delete_index
from hapda_cli.store.parts import (
    FORMAT_VERSION,
    DamagedPart,
    is_part,
    read_digests,
    read_rows,
    to_table,
    write_part,
)

log = logging.getLogger(__name__)

T = TypeVar("T")

_ROWS_A_TRANSACTION = 20_000
_USE_NOTED_SECONDS = 3600


def default_cache_folder() -> Path:
    return platformdirs.user_cache_path("hapda")


def folder_name(signature: Signature) -> str:
    return f"{signature.kind}-{signature.digest}"


class Cache:
    def __init__(self, folder: Path) -> None:
        self.root = folder / f"v{FORMAT_VERSION}"
        self._index: Index | None = None
        self._listed: set[str] = set()

    def read(self, signatures: Sequence[Signature], digests: Sequence[str]) -> list[dict[str, Stats]]:
        """For each signature, the statistics of those texts that the cache holds."""
        folders = [folder_name(signature) for signature in signatures]
        found = self.with_index(lambda index: self._read(index, folders, list(dict.fromkeys(digests))))
        return [found[folder] for folder in folders]

    def write(self, signature: Signature, rows: Mapping[str, Stats]) -> int:
        """Store the rows, and return how many bytes they took."""

        def add(index: Index) -> int:
            folder = self.root / folder_name(signature)
            folder.mkdir(mode=0o700, exist_ok=True)
            path, size = write_part(folder, to_table(signature.to_json(), rows))
            index.add(folder.name, {path.name: rows})
            return size

        return self.with_index(add)

    def close(self) -> None:
        if self._index is not None:
            self._index.close()
        self._index = None
        self._listed.clear()

    def with_index(self, action: Callable[[Index], T]) -> T:
        """Run with an open index, rebuilding one that is damaged."""
        try:
            try:
                return action(self._open_index())
            except sqlite3.DatabaseError as error:
                if not _is_damage(error):
                    raise
                self.forget_index()
                return action(self._open_index())
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise HapdaError(
                f"The cache in {self.root.parent} cannot be used ({cause}): "
                "fix that, or give --cache or --no-cache."
            ) from error

    def forget_index(self) -> None:
        log.warning("The index of the cache in %s is damaged, and is being rebuilt.", self.root.parent)
        self.close()
        delete_index(self.root)

    def synchronise(self, index: Index, folder: str) -> None:
        """Take in files that were copied here, or written by another host or just before a crash."""
        known = index.names(folder)
        present = set()
        with suppress(FileNotFoundError):
            present = set(filter(is_part, os.listdir(self.root / folder)))  # noqa: PTH208
        files: dict[str, list[str]] = {}
        rows, overtaken = 0, False
        for name in present - known:
            try:
                files[name] = read_digests(self.root / folder / name)
                rows += len(files[name])
            except FileNotFoundError:
                overtaken |= not (self.root / folder / name).is_symlink()
            except DamagedPart as damage:
                discard(self.root / folder / name, damage)
            if rows >= _ROWS_A_TRANSACTION:
                index.add(folder, files)
                files, rows = {}, 0
        if files:
            index.add(folder, files)
        # A compacted file's name stays until its successor is known, or other readers would miss its rows.
        if overtaken:
            self.synchronise(index, folder)
        elif gone := known - present:
            index.drop(folder, gone)

    def _open_index(self) -> Index:
        if not self.root.exists():
            self.close()
            # Ranks and a public model can rebuild a text, so the cache is as private as the text.
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._index is None:
            self._index = Index(self.root)
        return self._index

    def _read(
        self, index: Index, folders: Collection[str], digests: Sequence[str]
    ) -> dict[str, dict[str, Stats]]:
        """A folder is listed only if the index lacks a text, so many files do not slow a hit."""
        found: dict[str, dict[str, Stats]] = {folder: {} for folder in folders}
        pending = set(folders)
        while pending:
            lacking = [key for key in digests if any(key not in found[folder] for folder in pending)]
            stale = set()
            for (folder, name), rows in index.locate(pending, lacking).items():
                path = self.root / folder / name
                try:
                    found[folder].update(read_rows(path, rows))
                    _note_use(path)
                    continue
                except FileNotFoundError:  # Compacted or pruned by another process.
                    self.synchronise(index, folder)
                except DamagedPart as damage:
                    discard(path, damage)
                index.drop(folder, [name])
                stale.add(folder)
            unlisted = {name for name in pending - self._listed if len(found[name]) < len(digests)}
            for folder in unlisted:
                self.synchronise(index, folder)
            self._listed |= unlisted
            pending = stale | unlisted
        return found


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """Anything but trouble with the disk, the locks or the permissions."""
    name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"))


def _note_use(path: Path) -> None:
    """Pruning goes by modification time, since access times are often not kept."""
    with suppress(OSError):
        if path.stat().st_mtime < time.time() - _USE_NOTED_SECONDS:
            os.utime(path)


def discard(path: Path, damage: DamagedPart) -> None:
    log.warning("The cache file %s is damaged (%s); its texts will be scored again.", path, damage)
    with suppress(OSError):
        path.unlink()
