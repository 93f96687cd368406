"""The passes that sample. Each keeps numbers about what was written, never the words.

A text's samples are seeded by the text and drawn in a batch of their own. In a shared batch, rounding would
depend on the neighbours, and one changed token changes all that follow it.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from hapda_cli.errors import ModelError
from hapda_cli.models.endpoint import Endpoint
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.passes import CrossPass, ModelPass, SeparatePass
from hapda_cli.models.writing import Decoding, Request, Writer, seed_of, tokens_for
from hapda_cli.records import Array, Stats

if TYPE_CHECKING:
    from hapda_cli.models.engine import Engine

log = logging.getLogger(__name__)

INSTRUCTIONS = (
    "Rewrite this for me",
    "Revise this as well as you can",
    "Help me polish this",
    "Make this fluent, changing as little as possible",
    "Refine this for me, please",
    "Shorten this, keeping all of its information",
    "Improve this in the way that GPT would",
)
_MOST_REWRITTEN_WORDS = 300


@dataclass(frozen=True)
class PerturbationPass(SeparatePass):
    """The mean log-probability and mean log-rank of each perturbed copy."""

    kind = "perturbations"
    proxy: ModelPass
    mask_model: ModelRef
    count: int
    seed: int

    def settings(self) -> dict[str, Any]:
        own = {"mask model": self.mask_model.fingerprint, "copies": self.count, "seed": self.seed}
        return self.proxy.settings() | own

    def copies(self, engine: Engine, text: str) -> list[str]:
        from hapda_cli.models.perturbing import Filler, perturbed

        filler = engine.once(("filler", self.mask_model), lambda: Filler(self.mask_model, engine.runtime))
        return perturbed(text, self.count, self.seed, filler)

    def run(self, engine: Engine, texts: list[str]) -> list[Stats]:
        return self.measure(engine, [self.copies(engine, text) for text in texts])

    def measure(self, engine: Engine, copies: list[list[str]]) -> list[Stats]:
        every = [copy for own in copies for copy in own]
        scored = iter(engine.run([self.proxy], every)[self.proxy] if every else ())
        return [
            {
                "logprob": np.array([row["logprob"].mean(dtype=np.float64) for row in rows]),
                "log_rank": np.array([np.log(row["rank"]).mean() for row in rows]),
            }
            for rows in (list(islice(scored, len(own))) for own in copies)
        ]


@dataclass(frozen=True)
class DrawPass(SeparatePass):
    """One statistic of the text's series of log-probabilities, then of each drawn series."""

    kind = "draws"
    models: CrossPass
    statistic: Callable[[Array], float]
    count: int
    seed: int

    def settings(self) -> dict[str, Any]:
        own = {"statistic": self.statistic.__name__, "draws": self.count, "seed": self.seed}
        return self.models.settings() | own

    def run(self, engine: Engine, texts: list[str]) -> list[Stats]:
        from hapda_cli.models.resampling import drawn_logprobs

        scoring, sampling = engine.causal(self.models.model), engine.causal(self.models.sampling)
        scoring.require_same_vocabulary(sampling)
        series = (drawn_logprobs(scoring, sampling, text, self.count, self.seed) for text in texts)
        return [{"value": np.array([self.statistic(row) for row in rows])} for rows in series]


@dataclass(frozen=True)
class RegenerationPass(SeparatePass):
    kind = "regenerations"
    proxy: ModelPass
    count: int
    seed: int

    def settings(self) -> dict[str, Any]:
        return self.proxy.settings() | {"regenerations": self.count, "seed": self.seed}

    def run(self, engine: Engine, texts: list[str]) -> list[Stats]:
        from hapda_cli.models.resampling import regenerated

        return [regenerated(engine.causal(self.proxy.model), text, self.count, self.seed) for text in texts]


@dataclass(frozen=True)
class RewritePass(SeparatePass):
    """Raidar's similarities, for each rewrite that was not empty."""

    kind = "rewrites"
    rewriter: ModelRef | Endpoint
    count: int
    seed: int

    def settings(self) -> dict[str, Any]:
        by = self.rewriter
        name = by.fingerprint if isinstance(by, ModelRef) else f"{by.model} at {by.url}"
        return {"rewriter": name, "rewrites": self.count, "seed": self.seed}

    def run(self, engine: Engine, texts: list[str]) -> list[Stats]:
        from hapda_cli.models.decoding import LocalWriter

        by = self.rewriter
        writer: Writer = LocalWriter(engine.causal(by)) if isinstance(by, ModelRef) else by
        results = [self._compare(writer, text) for text in texts]
        if unanswered := sum(not len(result["similarity"]) for result in results):
            if unanswered == len(texts) and isinstance(by, Endpoint):
                # More likely the server's fault than the texts', so it must not reach the cache.
                raise ModelError(f"{by.url} gave only empty replies.")
            log.warning("Every rewrite of %d texts was empty, so they have no raidar score.", unanswered)
        return results

    def _compare(self, writer: Writer, text: str) -> Stats:
        from hapda_cli.models.overlap import similarities

        words = text.split()[:_MOST_REWRITTEN_WORDS]
        opening, limit, seed = " ".join(words), tokens_for(len(words)), seed_of(self.seed, text)
        requests = [Request(f"{ask}: {opening}", limit, seed) for ask in INSTRUCTIONS[: self.count]]
        rewrites = (" ".join(reply.split()) for reply in writer.write(requests, Decoding(temperature=0)))
        found = [similarities(opening, rewrite) for rewrite in rewrites if rewrite]
        return {"similarity": np.array(found, np.float32).ravel()}
