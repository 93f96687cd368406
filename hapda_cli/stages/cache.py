"""Where statistics are kept: in a folder that the user names, in the default one, or only in memory."""

import logging
import os
from collections import OrderedDict, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from hapda_cli.records import Signature, Stats
from hapda_cli.stages.settings import Settings
from hapda_cli.store import upkeep
from hapda_cli.store.cache import Cache, default_cache_folder

log = logging.getLogger(__name__)

DEFAULT_LIMIT = 10_000_000_000
_MEMORY_LIMIT = 32_000_000


class LimitedCache(Cache):
    """The default cache. Only a run that adds to it looks at its size, so cached work starts at once."""

    def __init__(self, folder: Path, limit: int) -> None:
        super().__init__(folder)
        self.limit = limit
        self._until_check = 0.0

    def write(self, signature: Signature, rows: Mapping[str, Stats]) -> int:
        size = super().write(signature, rows)
        self._until_check -= size
        if self._until_check < 0:
            self._until_check = self.limit / 50
            if sum(part.size for part in upkeep.parts_of(self)) > self.limit:
                upkeep.prune(self, 0.8 * self.limit)
                log.info(
                    "The default cache passed %g GB, so its least recently used statistics were removed. "
                    "A folder named with --cache keeps everything.",
                    self.limit / 1e9,
                )
        return size


class Recent:
    """In place of a cache: the latest statistics, in memory, so that a repeated text still runs once."""

    def __init__(self) -> None:
        self._rows: dict[str, OrderedDict[str, Stats]] = defaultdict(OrderedDict)
        self._sizes: dict[str, int] = defaultdict(int)

    def read(self, signatures: Sequence[Signature], digests: Sequence[str]) -> list[dict[str, Stats]]:
        held = (self._rows[signature.digest] for signature in signatures)
        return [{key: rows[key] for key in digests if key in rows} for rows in held]

    def write(self, signature: Signature, rows: Mapping[str, Stats]) -> None:
        name = signature.digest
        self._rows[name].update(rows)
        self._sizes[name] += sum(map(_size, rows.values()))
        while self._sizes[name] > _MEMORY_LIMIT / len(self._sizes) and self._rows[name]:
            self._sizes[name] -= _size(self._rows[name].popitem(last=False)[1])


def _size(stats: Stats) -> int:
    """Each array costs some 200 bytes beside its values."""
    return sum(column.nbytes + 200 for column in stats.values())


def named_folder(settings: Settings) -> Path | None:
    named = settings.cache or os.environ.get("HAPDA_CACHE")
    return Path(named).expanduser() if named else None


def open_cache(settings: Settings) -> Cache:
    folder = named_folder(settings)
    return Cache(folder) if folder else LimitedCache(default_cache_folder(), DEFAULT_LIMIT)
