"""Reading ahead of the models, in bounded chunks."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_ITEMS = 512
_MOST_CHARACTERS = 2_000_000
# A source that is silent for this long is live, and its reader is waiting for results.
_IDLE_SECONDS = 0.25


def chunks(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    """The items in order. Another thread draws the next chunk while the caller works on this one."""
    ahead = _ReadAhead(items, size)
    threading.Thread(target=ahead.fill, daemon=True).start()
    try:
        while chunk := ahead.take():
            yield chunk
    finally:
        ahead.abandon()


class _ReadAhead:
    def __init__(self, items: Iterable[Any], size: Callable[[Any], int]) -> None:
        self._items, self._size = items, size
        self._changed = threading.Condition()
        self._chunk: list[Any] = []
        self._characters = 0
        self._over = False
        self._error: BaseException | None = None

    def _ready(self) -> bool:
        return self._over or len(self._chunk) >= _MOST_ITEMS or self._characters >= _MOST_CHARACTERS

    def fill(self) -> None:
        try:
            for item in self._items:
                with self._changed:
                    if self._over:
                        return
                    self._chunk.append(item)
                    self._characters += self._size(item)
                    if self._ready():
                        self._changed.notify()
                        self._changed.wait_for(lambda: self._over or not self._chunk)
        except BaseException as error:
            self._error = error
        finally:
            self.abandon()

    def take(self) -> list[Any]:
        with self._changed:
            seen = 0
            while not self._changed.wait_for(self._ready, _IDLE_SECONDS) and not 0 < seen == len(self._chunk):
                seen = len(self._chunk)
            chunk, self._chunk, self._characters = self._chunk, [], 0
            self._changed.notify()
        if not chunk and self._error:
            raise self._error
        return chunk

    def abandon(self) -> None:
        with self._changed:
            self._over = True
            self._changed.notify()
