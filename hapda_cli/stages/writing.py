"""Many requests to a model that writes, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from hapda_cli.models.endpoint import Endpoint
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.writing import Decoding, Request, Writer
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.models.engine import Engine

_ENDPOINT_BATCH = 8
_MOST_ROWS = 256


def new_engine(settings: Settings) -> Engine:
    from hapda_cli.models.engine import Engine
    from hapda_cli.models.runtime import choose_runtime

    return Engine(choose_runtime(settings.device, settings.dtype, settings.four_bit))


class Writing:
    def __init__(self, source: ModelRef | Endpoint, settings: Settings) -> None:
        self._source, self._settings = source, settings

    @cached_property
    def _writer_and_batch(self) -> tuple[Writer, int]:
        if isinstance(self._source, Endpoint):
            return self._source, _ENDPOINT_BATCH
        from hapda_cli.models.decoding import LocalWriter

        engine = new_engine(self._settings)
        return LocalWriter(engine.causal(self._source)), min(_MOST_ROWS, engine.runtime.batch_tokens // 32)

    def replies(self, requests: Sequence[Request], decoding: Decoding) -> Iterator[str]:
        """In order, each as soon as its batch is done."""
        if requests:
            writer, size = self._writer_and_batch
            for start in range(0, len(requests), size):
                yield from writer.write(requests[start : start + size], decoding)
