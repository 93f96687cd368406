"""DetectGPT's perturbed copies: two-word spans are masked, and T5 fills them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM

from hapda_cli.errors import ModelError
from hapda_cli.models.decoding import Row, sample
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.loading import load_tokenizer, load_weights, tokenise
from hapda_cli.models.runtime import Runtime
from hapda_cli.models.writing import Decoding, seed_of

ATTEMPTS = 3
_SPAN = 2
# T5 was trained on 512 tokens, so a longer text is perturbed piece by piece.
_PIECE_WORDS = 300
_MOST_INPUT_TOKENS = 1024
_FILL_TOKENS = 150


def mask_count(words: int) -> int:
    return 3 * words // 40


@dataclass(frozen=True)
class Masked:
    words: Sequence[str]
    # The first word of each masked span.
    starts: list[int]
    seed: int

    @classmethod
    def at_random(cls, words: Sequence[str], seed: int) -> "Masked":
        """Every placing of the spans that keeps a word between them is equally likely."""
        count = mask_count(len(words))
        places = sorted(Random(seed).sample(range(len(words) - _SPAN * count + 1), count))
        return cls(words, [place + _SPAN * index for index, place in enumerate(places)], seed)

    @property
    def kept(self) -> list[str]:
        """The text before, between and after the spans."""
        edges = pairwise([-_SPAN, *self.starts, len(self.words)])
        return [" ".join(self.words[start + _SPAN : end]) for start, end in edges]

    def filled(self, fills: Sequence[str]) -> str:
        """A span that has no fill keeps its words."""
        originals = [" ".join(self.words[start : start + _SPAN]) for start in self.starts]
        middles = [*fills[: len(originals)], *originals[len(fills) :], ""]
        return " ".join(
            filter(None, (part for pair in zip(self.kept, middles, strict=True) for part in pair))
        )


def perturbed(
    text: str, copies: int, seed: int, fill: Callable[[list[Masked]], list[list[str]]]
) -> list[str]:
    """The copies of a text, or none if it is too short to mask. One that lacks a fill is masked afresh."""
    words = text.split(" ")
    if not mask_count(len(words)):
        return []
    edges = np.linspace(0, len(words), 1 - (-len(words) // _PIECE_WORDS), dtype=int)
    pieces = [words[start:end] for start, end in pairwise(edges)]
    wanting = [(copy, piece) for copy in range(copies) for piece in range(len(pieces))]
    own_seed, done = seed_of(seed, text), dict[tuple[int, int], str]()
    for attempt in range(ATTEMPTS):
        masks = {key: Masked.at_random(pieces[key[1]], seed_of(own_seed, key, attempt)) for key in wanting}
        fills = dict(zip(masks, fill(list(masks.values())), strict=True))
        done |= {key: masks[key].filled(fills[key]) for key in masks}
        if not (wanting := [key for key in masks if len(fills[key]) < len(masks[key].starts)]):
            break
    return [" ".join(done[copy, piece] for piece in range(len(pieces))) for copy in range(copies)]


class Filler:
    def __init__(self, model: ModelRef, runtime: Runtime) -> None:
        self._tokenizer = load_tokenizer(model)
        vocabulary = self._tokenizer.get_vocab()
        if f"<extra_id_{mask_count(_PIECE_WORDS)}>" not in vocabulary:
            raise ModelError(f"{model.name} has no <extra_id> tokens: --mask-model needs a T5 model.")
        self._sentinels = [vocabulary[name] for n in range(100) if (name := f"<extra_id_{n}>") in vocabulary]
        self._module, self._runtime = load_weights(AutoModelForSeq2SeqLM, model, runtime), runtime

    def __call__(self, masks: list[Masked]) -> list[list[str]]:
        size = self._runtime.batch_tokens // 32
        return [fills for at in range(0, len(masks), size) for fills in self._fill(masks[at : at + size])]

    def _fill(self, masks: list[Masked]) -> list[list[str]]:
        sentinels = self._runtime.tensor(self._sentinels)
        spans = self._runtime.tensor([len(masked.starts) for masked in masks])
        samples = sample(
            self._module,
            [self._row(masked) for masked in masks],
            Decoding(),
            complete=lambda ids: torch.isin(ids, sentinels).sum(-1) > spans,
        )
        fills = []
        for one in samples:
            between = pairwise(np.flatnonzero(np.isin(one.ids, self._sentinels)))
            pieces = (one.ids[start + 1 : end] for start, end in between)
            fills.append([self._tokenizer.decode(ids, skip_special_tokens=True).strip() for ids in pieces])
        return fills

    def _row(self, masked: Masked) -> Row:
        """The sentinels go in as ids, so a text that spells one out stays text."""
        marks = [*self._sentinels[: len(masked.starts)], self._tokenizer.eos_token_id]
        kept, _ = tokenise(self._tokenizer, masked.kept)
        ids = np.concatenate([np.append(part, mark) for part, mark in zip(kept, marks, strict=True)])
        return Row(ids[:_MOST_INPUT_TOKENS], _FILL_TOKENS, masked.seed)
