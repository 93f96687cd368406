"""Handing batches of documents to Ray as they are read, with a bound on those unanswered."""

import asyncio
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hapda_cli.errors import HapdaError
from hapda_cli.records import Document

_MOST_ATTEMPTS = 4


class Feed:
    """The batches that have been read and not yet answered, by number."""

    def __init__(self) -> None:
        self._batches: dict[int, list[Document]] = {}
        self._attempts: Counter[int] = Counter()
        self._count, self._ended = 0, False
        self._changed = asyncio.Condition()

    async def put(self, batch: list[Document]) -> None:
        """An empty batch ends the input."""
        async with self._changed:
            if batch:
                self._batches[self._count] = batch
                self._count += 1
            self._ended = not batch
            self._changed.notify_all()

    async def exists(self, number: int) -> bool:
        async with self._changed:
            await self._changed.wait_for(lambda: number < self._count or self._ended)
            return number < self._count

    async def get(self, number: int) -> list[Document] | None:
        """None once it has been asked for too often, since Ray would retry for ever."""
        self._attempts[number] += 1
        return self._batches.get(number, []) if self._attempts[number] <= _MOST_ATTEMPTS else None

    async def drop(self, number: int) -> None:
        del self._batches[number], self._attempts[number]


class Sender:
    """Fills a feed from a thread, with at most `most` batches unanswered."""

    def __init__(self, batches: Iterator[list[Document]], most: int) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        # Beside this process, so that the loss of any other machine can be survived.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self.feed = ray.remote(Feed).options(num_cpus=0, scheduling_strategy=here).remote()
        self._room = threading.Semaphore(most)
        self._sent: dict[int, list[Document]] = {}
        self._error: Exception | None = None
        # Held while the thread talks to Ray, which would start a new cluster if it had been shut down.
        self._talking, self._closed = threading.Lock(), False
        threading.Thread(target=self._send, args=(batches,), daemon=True).start()

    def _send(self, batches: Iterator[list[Document]]) -> None:
        try:
            for number, batch in enumerate(batches):
                self._room.acquire()
                self._sent[number] = batch
                if not self._put([replace(document, origin=None) for document in batch]):
                    return
        except Exception as error:
            self._error = error
        with suppress(Exception):  # A feed that has died fails the dataset too.
            self._put([])

    def _put(self, batch: list[Document]) -> bool:
        import ray

        with self._talking:
            if not self._closed:
                ray.get(self.feed.put.remote(batch))
            return not self._closed

    def settle(self, number: int) -> list[Document]:
        """The documents of a batch that has been answered."""
        self.feed.drop.remote(number)
        self._room.release()
        return self._sent.pop(number)

    def check(self) -> None:
        if self._error:
            raise self._error
        if self._sent:
            raise HapdaError("Ray lost some documents; the same command continues the run.")

    def close(self) -> None:
        import ray

        ray.kill(self.feed)
        with self._talking:
            self._closed = True
        self._room.release()
