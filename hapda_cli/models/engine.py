"""Runs passes over texts, loading each model once and sharing what the passes have in common."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

import torch

from hapda_cli.models.batching import Batcher
from hapda_cli.models.causal import CausalModel
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.joint import CausalPass, JointPass
from hapda_cli.models.kernels import tune
from hapda_cli.models.passes import CrossPass, ModelPass, PairPass, Pass, SeparatePass
from hapda_cli.models.runtime import Runtime
from hapda_cli.models.trained import TrainedClassifier
from hapda_cli.records import Stats

if TYPE_CHECKING:
    from hapda_cli.models.adapters import AdapterPair
    from hapda_cli.models.encoder import Encoder

T = TypeVar("T")


class Engine:
    def __init__(self, runtime: Runtime, passes: Collection[Pass] = ()) -> None:
        """`passes` are those that may be asked for: adapters go onto a model as it loads."""
        self.runtime = runtime
        self._cost = max((wanted.cost for wanted in passes), default=1)
        self.batcher = Batcher(runtime)
        self._pairs = {wanted.model: wanted.pair for wanted in passes if isinstance(wanted, PairPass)}
        self._adapters: dict[ModelRef, AdapterPair] = {}
        self._loaded: dict[Hashable, Any] = {}

    @property
    def step_characters(self) -> int:
        """How much text to run between writes to the cache: some seconds' worth, and full batches."""
        return 48 * self.runtime.batch_tokens // self._cost

    def once(self, key: Hashable, load: Callable[[], T]) -> T:
        """Whatever `load` returns, made on first use and kept."""
        if key not in self._loaded:
            self._loaded[key] = load()
        return self._loaded[key]

    def causal(self, model: ModelRef) -> CausalModel:
        return self.once(model, lambda: self._load_causal(model))

    def encoder(self, classifier: TrainedClassifier) -> Encoder:
        from hapda_cli.models.encoder import Encoder

        return self.once(classifier, lambda: Encoder.load(classifier, self.runtime))

    def _load_causal(self, model: ModelRef) -> CausalModel:
        loaded = CausalModel.load(model, self.runtime)
        if model in self._pairs:
            from hapda_cli.models.adapters import AdapterPair

            self._adapters[model] = AdapterPair.load(loaded, self._pairs[model].folder)
        tune(loaded.module, self.runtime)
        return loaded

    @torch.no_grad()
    def run(self, passes: Collection[Pass], texts: list[str]) -> dict[Pass, list[Stats]]:
        """Each pass's statistics for each text. No text may be empty."""
        results: dict[Pass, list[Stats]] = {}
        together: dict[tuple[str, int], list[CausalPass]] = defaultdict(list)
        for wanted in passes:
            if isinstance(wanted, SeparatePass):
                results[wanted] = wanted.run(self, texts)
            elif isinstance(wanted, ModelPass | CrossPass | PairPass):
                together[self._input_of(wanted)].append(wanted)
        for (_, window), group in together.items():
            results.update(JointPass(group, self.causal, self._adapters, self.batcher).run(texts, window))
        return results

    def _input_of(self, wanted: CausalPass) -> tuple[str, int]:
        """Passes with the same tokenizer and window see the same batches."""
        model = self.causal(wanted.model)
        if not isinstance(wanted, CrossPass):
            return model.tokenizer_digest, model.window
        sampling = self.causal(wanted.sampling)
        self.once(("vocabularies", wanted), lambda: model.require_same_vocabulary(sampling))
        return model.tokenizer_digest, min(model.window, sampling.window)
