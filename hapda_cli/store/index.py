"""Which file and row hold each text. It is derived from the Parquet files, and rebuilt if it is lost."""

import os
import socket
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from filelock import FileLock

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY AUTOINCREMENT, folder, name, UNIQUE (folder, name));
CREATE TABLE IF NOT EXISTS texts (digest, file, row, PRIMARY KEY (digest, file)) WITHOUT ROWID;
"""
_LOOKUP_BATCH = 900


class Index:
    def __init__(self, root: Path) -> None:
        # One for each host, since SQLite's locks do not hold across a network file system.
        self.path = root / f".index-{socket.gethostname()}.sqlite"
        self._connect()

    def _connect(self) -> None:
        if not os.access(self.path.parent, os.W_OK):
            self._db = sqlite3.connect("", check_same_thread=False)
            self._db.executescript(_SCHEMA)
            return
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            if not self.path.exists():
                self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path, timeout=120)) as setup:
                setup.executescript(_SCHEMA)
        self._db = sqlite3.connect(
            self.path, timeout=120, isolation_level="IMMEDIATE", check_same_thread=False
        )
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def names(self, folder: str) -> set[str]:
        return {name for (name,) in self._db.execute("SELECT name FROM files WHERE folder = ?", (folder,))}

    def add(self, folder: str, name: str, digests: Iterable[str]) -> None:
        with self._db:
            added = self._db.execute(
                "INSERT OR IGNORE INTO files (folder, name) VALUES (?, ?)", (folder, name)
            )
            if added.rowcount:
                rows = ((bytes.fromhex(key), added.lastrowid, row) for row, key in enumerate(digests))
                self._db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)", rows)

    def drop(self, folder: str, names: Iterable[str]) -> None:
        with self._db:
            self._db.executemany(
                "DELETE FROM files WHERE folder = ? AND name = ?", ((folder, n) for n in names)
            )

    def locate(
        self, folders: Collection[str], digests: Sequence[str]
    ) -> dict[tuple[str, str], dict[int, str]]:
        """For each (folder, file), the rows to read and the digest in each. A text is named once a folder."""
        places: dict[tuple[str, str], tuple[str, int]] = {}
        for start in range(0, len(digests), _LOOKUP_BATCH):
            keys = [bytes.fromhex(key) for key in digests[start : start + _LOOKUP_BATCH]]
            query = f"""SELECT digest, folder, name, row FROM texts CROSS JOIN files ON file = id
                WHERE digest IN ({",".join("?" * len(keys))})"""
            for key, folder, name, row in self._db.execute(query, keys):
                if folder in folders:
                    places.setdefault((folder, key.hex()), (name, row))
        files: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        for (folder, key), (name, row) in places.items():
            files[folder, name][row] = key
        return files


def delete_index(root: Path) -> None:
    for path in root.glob(f".index-{socket.gethostname()}.sqlite*"):
        path.unlink(missing_ok=True)
