"""The hot path: several causal passes over the same batches, with each model run once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import torch

from hapda_cli.models.batching import (
    Batcher,
    Columns,
    Window,
    by_text,
    causal_windows,
    padded,
    scored_positions,
)
from hapda_cli.models.causal import CausalModel
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.loading import tokenise
from hapda_cli.models.passes import CrossPass, ModelPass, PairPass, Pass
from hapda_cli.models.reductions import Distribution, cross_columns, model_columns, pair_columns
from hapda_cli.models.trained import ADAPTERS
from hapda_cli.records import Stats

if TYPE_CHECKING:
    from hapda_cli.models.adapters import AdapterPair

CausalPass: TypeAlias = ModelPass | CrossPass | PairPass
# A model, and the adapter that is switched on.
View: TypeAlias = tuple[ModelRef, str | None]


def _plan(wanted: CausalPass) -> tuple[Callable[..., Columns], list[View]]:
    """A pass's reduction, and the distributions that it takes."""
    if isinstance(wanted, PairPass):
        return pair_columns, [(wanted.model, adapter) for adapter in ADAPTERS]
    if isinstance(wanted, CrossPass):
        return cross_columns, [(wanted.model, None), (wanted.sampling, None)]
    return model_columns, [(wanted.model, None)]


class JointPass:
    def __init__(
        self,
        passes: list[CausalPass],
        load: Callable[[ModelRef], CausalModel],
        adapters: Mapping[ModelRef, AdapterPair],
        batcher: Batcher,
    ) -> None:
        self._passes, self._batcher = passes, batcher
        self._plans = [_plan(wanted) for wanted in passes]
        self._views = list(dict.fromkeys(view for _, views in self._plans for view in views))
        self._models = {ref: load(ref) for ref, _ in self._views}
        self._adapters = {ref: adapters[ref] for ref, adapter in self._views if adapter}
        self._first = self._models[passes[0].model]
        self._runtime = self._first.runtime
        vocabulary = max(model.vocabulary_size for model in self._models.values())
        # The output layer needs many rows to run at speed. A CPU then reduces few enough to stay in cache.
        if self._runtime.on_cpu:
            self._head_rows = 6_400_000 // vocabulary
            self._reduced_rows = max(1, 200_000 // vocabulary) * torch.get_num_threads()
        else:
            self._head_rows = self._reduced_rows = 4096 * self._runtime.batch_tokens // vocabulary

    def run(self, texts: list[str], window: int) -> dict[Pass, list[Stats]]:
        ids, ends = tokenise(self._first.tokenizer, texts)
        windows = [w for text, row in enumerate(ids) for w in causal_windows(text, row, 0, window)]
        order, columns = self._batcher.run(windows, self._step)
        sizes = [len(w.ids) - w.context for w in windows]
        results: dict[Pass, list[Stats]] = {}
        for wanted in self._passes:
            size = np.array([self._models[wanted.model].vocabulary_size], np.int32)
            results[wanted] = [{"end": end, "vocabulary_size": size} for end in ends]
        for key, values in columns.items():
            index, name = key.split(":")
            rows = results[self._passes[int(index)]]
            for stats, column in zip(rows, by_text(windows, order, sizes, values), strict=True):
                stats[name] = column
        return results

    def _step(self, batch: list[Window]) -> Columns:
        ids = padded(batch)
        positions = scored_positions(batch, ids.shape[1])
        # A multiple of 8 rows, for the same reason that batches are padded to one.
        filled = np.pad(positions, (0, -len(positions) % 8), mode="edge")
        targets = self._runtime.tensor(ids.ravel()[filled])
        predicting = self._runtime.tensor(filled - 1)
        hidden = {
            view: states[predicting] for view, states in self._hidden(self._runtime.tensor(ids)).items()
        }
        # Once the budget has been cut for lack of memory, the logits shrink with it.
        step = max(8, self._head_rows * self._batcher.budget // self._runtime.batch_tokens // 8 * 8)
        parts = []
        for start in range(0, len(filled), step):
            rows = slice(start, start + step)
            logits = {view: self._models[view[0]].logits(hidden[view][rows]) for view in self._views}
            for offset in range(0, len(targets[rows]), self._reduced_rows):
                few = slice(offset, offset + self._reduced_rows)
                parts.append(self._reduce(targets[rows][few], {view: x[few] for view, x in logits.items()}))
        return {key: torch.cat([part[key] for part in parts])[: len(positions)] for key in parts[0]}

    def _hidden(self, ids: torch.Tensor) -> dict[View, torch.Tensor]:
        hidden: dict[View, torch.Tensor] = {}
        for ref, model in self._models.items():
            ids[:, 0] = model.start_id
            states = self._adapters[ref].hidden(ids) if ref in self._adapters else {None: model.hidden(ids)}
            hidden.update({(ref, adapter): state for adapter, state in states.items()})
        return hidden

    def _reduce(self, targets: torch.Tensor, logits: dict[View, torch.Tensor]) -> Columns:
        distributions = {view: Distribution(rows) for view, rows in logits.items()}
        return {
            f"{index}:{name}": column
            for index, (reduction, views) in enumerate(self._plans)
            for name, column in reduction(targets, *(distributions[view] for view in views)).items()
        }
