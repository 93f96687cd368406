"""Cutting texts into windows, and running windows in batches of similar length."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch

from hapda_cli.errors import ModelError
from hapda_cli.models.runtime import Runtime
from hapda_cli.records import Array

log = logging.getLogger(__name__)

Columns: TypeAlias = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Window:
    """The ids that a model sees at once. The first `context` of them are not scored."""

    text: int
    ids: Array
    context: int = 1


def causal_windows(text: int, ids: Array, start_id: int, size: int) -> list[Window]:
    """Windows that score each token once. Later ones see an eighth of a window of earlier text."""
    windows, scored = [], 0
    while scored < len(ids):
        first = max(0, scored - size // 8)
        seen = ids[first : first + size - 1]
        windows.append(Window(text, np.concatenate([[start_id], seen]), 1 + scored - first))
        scored = first + len(seen)
    return windows


def padded(windows: Sequence[Window], pad_id: int = 0) -> Array:
    """Right-padded ids. Rounding the width up limits the shapes for which kernels get compiled."""
    longest = max(len(window.ids) for window in windows)
    ids = np.full((len(windows), longest + -longest % 8), pad_id, np.int64)
    for row, window in zip(ids, windows, strict=True):
        row[: len(window.ids)] = window.ids
    return ids


def scored_positions(windows: Sequence[Window], width: int) -> Array:
    """Where the scored tokens lie in the flattened batch."""
    return np.concatenate([row * width + np.arange(w.context, len(w.ids)) for row, w in enumerate(windows)])


class Batcher:
    """Runs windows under a token budget, which it halves whenever the device runs out of memory."""

    def __init__(self, runtime: Runtime) -> None:
        self.budget = runtime.batch_tokens
        # Padding is wasted work on a CPU, while a GPU gains more from a full batch than it loses.
        self._shortest_share = 0.9 if runtime.on_cpu else 0.7

    def run(
        self, windows: Sequence[Window], step: Callable[[list[Window]], Columns]
    ) -> tuple[list[int], dict[str, Array]]:
        """The order in which the windows ran, and their columns joined in that order."""
        order = sorted(range(len(windows)), key=lambda index: -len(windows[index].ids))
        queue = [windows[index] for index in order]
        outputs: list[Columns] = []
        done = 0
        while done < len(queue):
            batch = self._next_batch(queue, done)
            try:
                outputs.append(step(batch))
                done += len(batch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                self._shrink(batch)
        # The only wait for the device.
        columns = {name: torch.cat([out[name] for out in outputs]).cpu().numpy() for name in outputs[0]}
        # Among NaNs every token ranks first, which would read as machine text.
        if any(np.isnan(column).any() for column in columns.values()):
            raise ModelError("The model's numbers overflowed: try --dtype float32.")
        return order, columns

    def _next_batch(self, queue: list[Window], start: int) -> list[Window]:
        longest = len(queue[start].ids)
        batch = queue[start : start + max(1, self.budget // longest)]
        return [window for window in batch if len(window.ids) >= longest * self._shortest_share - 8]

    def _shrink(self, batch: list[Window]) -> None:
        if len(batch) == 1:
            raise ModelError(
                "The device has too little memory for one window: try --4bit or a smaller model."
            )
        self.budget = len(batch) * len(batch[0].ids) // 2
        log.warning("The device ran out of memory; going on with batches of %d tokens.", self.budget)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has an exception of its own for this."""
    return any(words in str(error) for words in ("out of memory", "can't allocate memory"))


def by_text(windows: Sequence[Window], order: list[int], sizes: Sequence[int], values: Array) -> list[Array]:
    """Undo the batching: `values` holds `sizes[i]` entries for each window i, in running order."""
    pieces = np.split(values, np.cumsum([sizes[index] for index in order])[:-1])
    texts: list[list[Array]] = [[] for _ in range(windows[-1].text + 1)]
    for position in np.argsort(order):
        texts[windows[order[position]].text].append(pieces[position])
    return [np.concatenate(parts) for parts in texts]
