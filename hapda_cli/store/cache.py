"""Statistics by signature and text digest. Files are only added or deleted, so processes can share them."""

import logging
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

from hapda_cli.errors import HapdaError
from hapda_cli.records import Signature, Stats
from hapda_cli.store.index import Index, delete_index
from hapda_cli.store.parts import FORMAT_VERSION, DamagedPart, read_digests, read_rows, to_table, write_part

log = logging.getLogger(__name__)

T = TypeVar("T")


def default_cache_folder() -> Path:
    return platformdirs.user_cache_path("hapda")


def folder_name(signature: Signature) -> str:
    return f"{signature.kind}-{signature.digest}"


class Cache:
    def __init__(self, folder: Path) -> None:
        self.root = folder / f"v{FORMAT_VERSION}"
        self._index: Index | None = None
        self._synchronised: set[str] = set()

    def read(self, signatures: Sequence[Signature], digests: Sequence[str]) -> list[dict[str, Stats]]:
        """For each signature, the statistics of those texts that the cache holds."""
        folders = {folder_name(signature): signature.to_json() for signature in signatures}
        found = self._guarded(lambda index: self._read(index, folders, digests))
        return [found[folder_name(signature)] for signature in signatures]

    def write(self, signature: Signature, rows: Mapping[str, Stats]) -> None:
        def add(index: Index) -> None:
            folder = self.root / folder_name(signature)
            folder.mkdir(mode=0o700, exist_ok=True)
            path = write_part(folder, to_table(signature.to_json(), rows))
            index.add(folder.name, path.name, rows)

        self._guarded(add)

    def close(self) -> None:
        if self._index is not None:
            self._index.close()
        self._index = None
        self._synchronised.clear()

    def _guarded(self, action: Callable[[Index], T]) -> T:
        """Run with an open index, rebuilding one that is damaged."""
        try:
            try:
                return action(self._open_index())
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                    raise
                log.warning(
                    "The index of the cache in %s is damaged, and is being rebuilt.", self.root.parent
                )
                self.close()
                delete_index(self.root)
                return action(self._open_index())
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise HapdaError(
                f"The cache in {self.root.parent} cannot be used ({cause}): fix that, or give --cache or --no-cache."
            ) from error

    def _open_index(self) -> Index:
        if self._index is None:
            # Ranks and a public model can rebuild a text, so the cache is as private as the text.
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._index = Index(self.root)
        return self._index

    def _read(
        self, index: Index, folders: Mapping[str, bytes], digests: Sequence[str]
    ) -> dict[str, dict[str, Stats]]:
        found: dict[str, dict[str, Stats]] = {folder: {} for folder in folders}
        pending = set(folders)
        while pending:
            for folder in pending - self._synchronised:
                self._synchronise(index, folder, folders[folder])
            located, pending = index.locate(pending, digests), set()
            for (folder, name), rows in located.items():
                try:
                    found[folder].update(read_rows(self.root / folder / name, folders[folder], rows))
                    continue
                except FileNotFoundError:  # Compacted or pruned by another process.
                    self._synchronised.discard(folder)
                except DamagedPart as damage:
                    _discard(self.root / folder / name, damage)
                index.drop(folder, [name])
                pending.add(folder)
        return found

    def _synchronise(self, index: Index, folder: str, signature: bytes) -> None:
        """Take in files that were copied here, or written by another host or just before a crash."""
        known = index.names(folder)
        present = set()
        with suppress(FileNotFoundError):
            present = {name for name in os.listdir(self.root / folder) if name.endswith(".parquet")}  # noqa: PTH208
        if gone := known - present:
            index.drop(folder, gone)
        for name in sorted(present - known):
            try:
                index.add(folder, name, read_digests(self.root / folder / name, signature))
            except FileNotFoundError:
                continue
            except DamagedPart as damage:
                _discard(self.root / folder / name, damage)
        self._synchronised.add(folder)


def _discard(path: Path, damage: DamagedPart) -> None:
    log.warning("The cache file %s is damaged (%s); its texts will be scored again.", path, damage)
    with suppress(OSError):
        path.unlink()
