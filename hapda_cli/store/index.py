"""Which file and row hold each text. It is derived from the Parquet files, and rebuilt if it is lost."""

import os
import platform
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY AUTOINCREMENT, folder, name, UNIQUE (folder, name));
CREATE TABLE IF NOT EXISTS texts (digest, file, row, PRIMARY KEY (digest, file)) WITHOUT ROWID;
"""
_LOOKUP_BATCH = 900
_WAIT_SECONDS = 600


def index_path(root: Path) -> Path:
    """One for each host, since SQLite's locks do not hold across a network file system."""
    return root / f".index-{platform.node()}.sqlite"


def delete_index(root: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{index_path(root)}{suffix}").unlink(missing_ok=True)


def _create(path: Path) -> None:
    # SQLite does not wait for its lock when it changes the journal mode.
    from filelock import FileLock

    with FileLock(path.with_suffix(".lock"), mode=0o600):
        if not path.exists():
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as setup:
            setup.executescript(_SCHEMA)


class Index:
    def __init__(self, root: Path) -> None:
        if not os.access(root, os.W_OK):
            self._db = sqlite3.connect("", check_same_thread=False)
            self._db.executescript(_SCHEMA)
            return
        path = index_path(root)
        if not path.exists() or not path.stat().st_size:
            _create(path)
        self._db = sqlite3.connect(path, _WAIT_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False)
        if not self._db.execute("SELECT 1 FROM sqlite_master WHERE name = 'texts'").fetchall():
            _create(path)
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def folders(self) -> set[str]:
        return {folder for (folder,) in self._db.execute("SELECT DISTINCT folder FROM files")}

    def names(self, folder: str) -> set[str]:
        return {name for (name,) in self._db.execute("SELECT name FROM files WHERE folder = ?", (folder,))}

    def add(self, folder: str, files: Mapping[str, Iterable[str]]) -> None:
        """Note the digests in each named file, in the order of its rows."""
        with self._db:
            rows = []
            for name, digests in files.items():
                added = self._db.execute("INSERT OR IGNORE INTO files VALUES (NULL, ?, ?)", (folder, name))
                if added.rowcount:
                    rows += [(bytes.fromhex(key), added.lastrowid, row) for row, key in enumerate(digests)]
            # In order, each page of the index is written once.
            self._db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)", sorted(rows))

    def drop(self, folder: str, names: Iterable[str]) -> None:
        """Their texts can no longer be found, though they take up room until `sweep`."""
        with self._db:
            self._db.executemany(
                "DELETE FROM files WHERE folder = ? AND name = ?", ((folder, name) for name in names)
            )

    def sweep(self) -> None:
        with self._db:
            swept = self._db.execute("DELETE FROM texts WHERE file NOT IN (SELECT id FROM files)")
        if swept.rowcount:
            self._db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def is_sound(self) -> bool:
        return self._db.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]

    def locate(
        self, folders: Collection[str], digests: Sequence[str]
    ) -> dict[tuple[str, str], dict[int, str]]:
        """For each (folder, file), the rows to read and the digest in each.

        Of the files in a folder that hold a text, the first by name is given, so every host reads the same.
        """
        places: dict[tuple[str, str], tuple[str, int]] = {}
        for start in range(0, len(digests), _LOOKUP_BATCH):
            keys = {bytes.fromhex(key): key for key in digests[start : start + _LOOKUP_BATCH]}
            query = f"""SELECT digest, folder, name, row FROM texts CROSS JOIN files ON file = id
                WHERE digest IN ({",".join("?" * len(keys))})"""
            for key, folder, name, row in self._db.execute(query, list(keys)):
                if folder in folders:
                    text = folder, keys[key]
                    places[text] = min(places.get(text, (name, row)), (name, row))
        files: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        for (folder, key), (name, row) in places.items():
            files[folder, name][row] = key
        return files
