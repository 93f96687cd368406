"""Reading ahead of the models, in bounded chunks."""

import atexit
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_CHARACTERS = 2_000_000
# A source that is silent for this long is live, and its reader is waiting for results.
_IDLE_SECONDS = 0.2
# A steady trickle is never silent, so no item waits longer than this for its chunk to fill.
_LONGEST_WAIT_SECONDS = 1.0


def chunks(items: Iterable[T], size: Callable[[T], int], most_items: int = 512) -> Iterator[list[T]]:
    """The items in order. Another thread draws the next chunk while the caller works on this one."""
    ahead = _ReadAhead(items, size, most_items)
    try:
        while chunk := ahead.take():
            yield chunk
    finally:
        ahead.stop()


class _ReadAhead:
    def __init__(self, items: Iterable[Any], size: Callable[[Any], int], most_items: int) -> None:
        self._items, self._size, self._most_items = items, size, most_items
        self._changed = threading.Condition()
        self._chunk: list[Any] = []
        self._characters = 0
        self._first_arrival = self._last_arrival = 0.0
        self._over = False
        self._error: BaseException | None = None
        # A thread that is blocked on a pipe cannot be stopped. Python aborts if it closes stdin under
        # that thread at exit, which it does not do while the thread holds a reference to it.
        self._stdin = sys.stdin
        self._thread = threading.Thread(target=self._fill, daemon=True)
        self._thread.start()
        atexit.register(self.stop)

    def _ready(self) -> bool:
        return self._over or len(self._chunk) >= self._most_items or self._characters >= _MOST_CHARACTERS

    def _fill(self) -> None:
        try:
            for item in self._items:
                with self._changed:
                    if self._over:
                        return
                    self._last_arrival = time.monotonic()
                    if not self._chunk:
                        self._first_arrival = self._last_arrival
                        self._changed.notify()
                    self._chunk.append(item)
                    self._characters += self._size(item)
                    if self._ready():
                        self._changed.notify()
                        self._changed.wait_for(lambda: self._over or not self._chunk)
        except BaseException as error:
            self._error = error
        finally:
            self._finish()

    def take(self) -> list[Any]:
        with self._changed:
            self._changed.wait_for(lambda: self._chunk or self._over)
            while not self._ready() and (left := self._patience()) > 0:
                self._changed.wait(left)
            chunk, self._chunk, self._characters = self._chunk, [], 0
            self._changed.notify()
        if not chunk and self._error:
            raise self._error
        return chunk

    def _patience(self) -> float:
        due = min(self._last_arrival + _IDLE_SECONDS, self._first_arrival + _LONGEST_WAIT_SECONDS)
        return due - time.monotonic()

    def _finish(self) -> None:
        with self._changed:
            self._over = True
            self._changed.notify()

    def stop(self) -> None:
        """Give the thread time to leave native code, where Python's exit would crash it."""
        if not self._over:
            self._finish()
            self._thread.join(_LONGEST_WAIT_SECONDS)
        atexit.unregister(self.stop)
