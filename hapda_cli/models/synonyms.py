"""Words that could stand in for a word, from a masked language model and its input embeddings."""

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from hapda_cli.errors import ModelError
from hapda_cli.models.batching import Window, padded
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.loading import load_tokenizer, load_weights, tokenise
from hapda_cli.models.runtime import Runtime
from hapda_cli.records import Array

_NEIGHBOURS = 5
_FILLS = 20
_LEAST_COSINE = 0.35
_LEAST_PROBABILITY = 0.0025
# Tokens on each side of a mask.
_CONTEXT = 16


class Thesaurus:
    """It knows the lower-case words that are one token."""

    def __init__(self, model: ModelRef, runtime: Runtime) -> None:
        self._tokenizer, self._runtime = load_tokenizer(model), runtime
        if self._tokenizer.mask_token_id is None:
            raise ModelError(
                f"{model.name} has no mask token: --synonym-model needs a model such as RoBERTa."
            )
        self._module = load_weights(AutoModelForMaskedLM, model, runtime)
        pieces = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        words = sorted({word for word in map(str.strip, pieces) if word.isalpha() and word.islower()})
        spelled, _ = tokenise(self._tokenizer, [f" {word}" for word in words])
        self._ids = {word: int(ids[0]) for word, ids in zip(words, spelled, strict=True) if len(ids) == 1}
        self._words = {token: word for word, token in self._ids.items()}
        self._known = runtime.tensor(list(self._words))
        vectors = self._module.get_input_embeddings().weight.float()
        self._vectors = torch.nn.functional.normalize(vectors - vectors[self._known].mean(0), dim=-1)

    def neighbours(self, word: str) -> list[str]:
        if word not in self._ids:
            return []
        nearest = (self._vectors @ self._vectors[self._ids[word]])[self._known].topk(_NEIGHBOURS + 1).indices
        return [self._words[token] for token in self._known[nearest[1:]].tolist()]

    def fills(self, text: str, spans: list[tuple[int, int]]) -> dict[tuple[int, int], tuple[str, float]]:
        """For the words that have one, the likeliest fill of like meaning, and its probability."""
        (ids,), (ends,) = tokenise(self._tokenizer, [text])
        known = [span for span in spans if text[slice(*span)].lower() in self._ids]
        found, size = {}, self._runtime.batch_tokens // (2 * _CONTEXT)
        for batch in (known[at : at + size] for at in range(0, len(known), size)):
            likeliest = self._predict(ids, np.searchsorted(ends, batch, side="right")).topk(_FILLS)
            own = self._runtime.tensor([self._ids[text[start:end].lower()] for start, end in batch])[:, None]
            cosines = (self._vectors[likeliest.indices] * self._vectors[own]).sum(-1)
            fitting = (cosines >= _LEAST_COSINE) & (likeliest.values >= _LEAST_PROBABILITY)
            fitting &= (likeliest.indices != own) & torch.isin(likeliest.indices, self._known)
            probabilities, places = (likeliest.values * fitting).max(-1, keepdim=True)
            tokens = likeliest.indices.gather(-1, places).ravel().tolist()
            for span, token, probability in zip(batch, tokens, probabilities.ravel().tolist(), strict=True):
                if probability:
                    found[span] = (self._words[token], probability)
        return found

    def _predict(self, ids: Array, masked: Array) -> torch.Tensor:
        """For each range of tokens, the probabilities of what fills one mask in its place."""
        marks, windows = self._tokenizer, []
        for first, last in masked:
            before, after = ids[max(0, first - _CONTEXT) : first], ids[last : last + _CONTEXT]
            row = [marks.cls_token_id, *before, marks.mask_token_id, *after, marks.sep_token_id]
            windows.append(Window(0, np.array(row)))
        batch = self._runtime.tensor(padded(windows, marks.pad_token_id))
        at_masks = batch == marks.mask_token_id
        # Only the masks go through the output layer.
        with self._module.get_output_embeddings().register_forward_pre_hook(lambda _, x: (x[0][at_masks],)):
            logits = self._module(input_ids=batch, attention_mask=batch != marks.pad_token_id).logits
        return logits.float().softmax(-1)
