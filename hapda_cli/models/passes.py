"""What can be asked of the engine. A pass says what it depends on, without loading anything."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from hapda_cli.models.hub import ModelRef
from hapda_cli.models.trained import TrainedClassifier, TrainedPair
from hapda_cli.records import Stats

if TYPE_CHECKING:
    from hapda_cli.models.engine import Engine

# The most tokens that a causal model sees at once.
WINDOW = 1024
# How texts reach a causal model. It is part of the signature, so it changes when that does.
CAUSAL_INPUT = f"start-token,window-{WINDOW},context-1/8"


class Pass(ABC):
    kind: ClassVar[str]
    # Roughly how many forward passes over a text it takes.
    cost: ClassVar[int] = 1

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Everything about this pass that changes its numbers."""


class SeparatePass(Pass):
    """A pass that shares no forward pass with others."""

    cost = 10

    @abstractmethod
    def run(self, engine: Engine, texts: list[str]) -> list[Stats]: ...


@dataclass(frozen=True)
class ModelPass(Pass):
    kind = "model"
    model: ModelRef

    def settings(self) -> dict[str, Any]:
        return {"model": self.model.fingerprint, "input": CAUSAL_INPUT}


@dataclass(frozen=True)
class CrossPass(Pass):
    """The scoring model's log-probabilities, with their moments under the sampling model."""

    kind = "cross"
    model: ModelRef
    sampling: ModelRef

    def settings(self) -> dict[str, Any]:
        return {
            "scoring model": self.model.fingerprint,
            "sampling model": self.sampling.fingerprint,
            "input": CAUSAL_INPUT,
        }


@dataclass(frozen=True)
class PairPass(Pass):
    kind = "pair"
    pair: TrainedPair

    @property
    def model(self) -> ModelRef:
        return self.pair.reference

    def settings(self) -> dict[str, Any]:
        return {"reference": self.model.fingerprint, "adapters": self.pair.fingerprint, "input": CAUSAL_INPUT}


@dataclass(frozen=True)
class EncoderPass(SeparatePass):
    kind = "encoder"
    cost = 1
    classifier: TrainedClassifier

    def settings(self) -> dict[str, Any]:
        return {"encoder": self.classifier.encoder.fingerprint, "classifier": self.classifier.fingerprint}

    def run(self, engine: Engine, texts: list[str]) -> list[Stats]:
        return engine.encoder(self.classifier).statistics(texts)
