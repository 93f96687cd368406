"""Splitting an input among processes that never talk to one another. Importing this is cheap."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hapda_cli.errors import UsageError
from hapda_cli.records import Document, digest


@dataclass(frozen=True)
class Shard:
    """Shard `count` is shard 0, so job arrays may count from 0 or from 1."""

    index: int
    count: int

    def __post_init__(self) -> None:
        if not 0 <= self.index <= self.count or self.count < 1:
            raise UsageError(f"There is no shard {self.index} of {self.count}.")

    @classmethod
    def parse(cls, text: str) -> "Shard":
        if match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip()):
            return cls(int(match[1]), int(match[2]))
        raise UsageError(f"--shard takes i/n, such as 2/8, not {text}.")

    @property
    def name(self) -> str:
        return f"shard-{self.index}-of-{self.count}"

    def select(self, documents: Iterable[Document]) -> Iterator[Document]:
        """This shard's documents, in order. A record with several texts goes whole, by its first."""
        origin, taken = None, False
        for document in documents:
            if origin is None or document.origin is not origin:
                origin, taken = document.origin, self.count == 1 or self._takes(document)
            if taken:
                yield document

    def _takes(self, document: Document) -> bool:
        key, origin = document.text, document.origin
        if document.error and origin:
            if origin.table and not origin.row:
                return True  # A table that broke off leaves every shard short.
            # Not the whole path, which may differ between machines.
            key = origin.row.place if origin.row else origin.source.relative.name
        return int(digest(key), 16) % self.count == self.index % self.count


WHOLE = Shard(1, 1)
