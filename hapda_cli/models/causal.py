"""A causal language model, split at its output layer so that logits can be made a few rows at a time."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from hapda_cli.errors import ModelError
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.loading import load_tokenizer, load_weights
from hapda_cli.models.passes import WINDOW
from hapda_cli.models.runtime import Runtime
from hapda_cli.records import digest


class _ReachedHead(Exception):
    """Ends a forward pass before the output layer."""


class CausalModel:
    def __init__(self, name: str, module: Any, tokenizer: Any, runtime: Runtime) -> None:
        self.name, self.module, self.tokenizer, self.runtime = name, module, tokenizer, runtime
        self._head = module.get_output_embeddings()
        self.vocabulary_size, self._width = self._head.weight.shape
        # Control tokens never come out of a text, and Gemma 3 has one beyond its outputs.
        control = sum(
            token.special for i, token in tokenizer.added_tokens_decoder.items() if i >= self.vocabulary_size
        )
        if len(tokenizer) - control > self.vocabulary_size:
            raise ModelError(f"The tokenizer of {name} has more tokens than the model has outputs.")
        self.start_id = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        if self.start_id is None:
            raise ModelError(f"{name} has neither a start nor an end token, so it is not a causal model.")
        self.window = min(WINDOW, getattr(module.config, "max_position_embeddings", WINDOW) // 8 * 8)

    @classmethod
    def load(cls, model: ModelRef, runtime: Runtime) -> "CausalModel":
        module = load_weights(AutoModelForCausalLM, model, runtime)
        if any("Masked" in name for name in module.config.architectures or ()):
            raise ModelError(f"{model.name} is an encoder, and a causal language model is needed here.")
        return cls(model.name, module, load_tokenizer(model), runtime)

    @cached_property
    def tokenizer_digest(self) -> str:
        return digest(self.tokenizer.backend_tokenizer.to_str())

    def require_same_vocabulary(self, other: "CausalModel") -> None:
        """One may have added tokens at the end, as GPT-J has beside GPT-Neo."""
        if self.tokenizer_digest == other.tokenizer_digest:
            return
        smaller, larger = sorted((self.tokenizer, other.tokenizer), key=len)
        differing = smaller.get_vocab().items() ^ larger.get_vocab().items()
        if not differing <= larger.get_added_vocab().items():
            raise ModelError(f"{self.name} and {other.name} must share a vocabulary, and do not.")

    def hidden(self, ids: torch.Tensor) -> torch.Tensor:
        """The output layer's input at each position, flattened. Right padding needs no mask."""
        captured = []

        def capture(head: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
            captured.append(inputs[0])
            raise _ReachedHead

        with self._head.register_forward_pre_hook(capture), suppress(_ReachedHead):
            self.module(input_ids=ids, use_cache=False)
        return captured[0].flatten(0, 1)

    def logits(self, hidden: torch.Tensor) -> torch.Tensor:
        return self._head(hidden) if self._head_is_last else self._logits_by_forward(hidden)

    def _logits_by_forward(self, hidden: torch.Tensor) -> torch.Tensor:
        """Pass `hidden` off as the result of a one-token pass, to get the model's own capping or scaling."""
        ids = torch.zeros((1, 1), dtype=torch.long, device=hidden.device)
        with self._head.register_forward_pre_hook(lambda head, inputs: (hidden[None],)):
            return self.module(input_ids=ids, use_cache=False).logits[0]

    @cached_property
    def _head_is_last(self) -> bool:
        # Large values, since small logits pass through a soft cap unchanged.
        probe = torch.linspace(-500, 500, self._width).to(self.runtime.device, self.runtime.dtype)[None]
        with torch.no_grad():
            return torch.equal(self._head(probe).float(), self._logits_by_forward(probe).float())
