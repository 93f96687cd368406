"""An encoder that gives evidence of machine writing for each token: DCBU's first stage."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from hapda_cli.errors import ModelError
from hapda_cli.models.batching import Batcher, Columns, Window, by_text, padded, scored_positions
from hapda_cli.models.hub import ModelRef
from hapda_cli.models.kernels import tune
from hapda_cli.models.loading import layer_stack, load_tokenizer, load_weights, opening, tokenise
from hapda_cli.models.runtime import Runtime
from hapda_cli.models.trained import ENCODER_ADAPTER, ENCODER_WEIGHTS, TrainedClassifier
from hapda_cli.records import Array, Stats


class Encoder(torch.nn.Module):
    """One linear head reads the first token, for the whole window, and each token, for itself."""

    def __init__(self, model: ModelRef, runtime: Runtime, recipe: dict[str, Any]) -> None:
        """The pretrained encoder in float32, cut to the recipe's layers, with an untrained head."""
        super().__init__()
        self.runtime = replace(runtime, four_bit=False)
        self.max_tokens, self._reads_tokens = recipe["max_tokens"], recipe["token_loss"] > 0
        self.tokenizer = load_tokenizer(model)
        self.body = load_weights(AutoModel, model, replace(self.runtime, dtype=torch.float32))
        if self.tokenizer.cls_token_id is None or self.tokenizer.sep_token_id is None:
            raise ModelError(f"{model.name} is not an encoder: it has no classification token.")
        if self.max_tokens > self.tokenizer.model_max_length:
            raise ModelError(f"{model.name} reads at most {self.tokenizer.model_max_length} tokens at once.")
        if hasattr(self.body, "pooler"):
            self.body.pooler = None
        if recipe["layers"]:
            del layer_stack(self.body)[recipe["layers"] :]
        self.head = torch.nn.Linear(self.body.config.hidden_size, 1, device=runtime.device)
        self._batcher = Batcher(runtime)

    @classmethod
    def load(cls, classifier: TrainedClassifier, runtime: Runtime) -> "Encoder":
        encoder = cls(classifier.encoder, runtime, classifier.recipe)
        with opening(classifier.folder):
            if classifier.recipe["rank"]:
                from peft import PeftModel

                adapted = PeftModel.from_pretrained(encoder.body, classifier.folder / ENCODER_ADAPTER)
                encoder.body = adapted.merge_and_unload()
            loaded = encoder.load_state_dict(load_file(classifier.folder / ENCODER_WEIGHTS), strict=False)
            if loaded.unexpected_keys or "head.weight" in loaded.missing_keys:
                raise ValueError(f"{ENCODER_WEIGHTS} holds other weights")
        tune(encoder.body.to(runtime.dtype), runtime)
        return encoder.eval()

    def window(self, text: int, ids: Array) -> Window:
        return Window(
            text, np.concatenate([[self.tokenizer.cls_token_id], ids, [self.tokenizer.sep_token_id]])
        )

    def forward(self, batch: Sequence[Window]) -> tuple[torch.Tensor, torch.Tensor]:
        """The final vector and the logit at every position of the padded batch."""
        ids = padded(batch, self.tokenizer.pad_token_id)
        real = np.arange(ids.shape[1]) < np.array([[len(window.ids)] for window in batch])
        output = self.body(input_ids=self.runtime.tensor(ids), attention_mask=self.runtime.tensor(real))
        vectors = output.last_hidden_state.float()
        return vectors, self.head(vectors)[..., 0].float()

    def statistics(self, texts: list[str]) -> list[Stats]:
        """Every token of each text is read once, in windows of equal length."""
        ids, ends = tokenise(self.tokenizer, texts)
        windows, window_ends = [], []
        for text, row in enumerate(ids):
            if not len(row):  # Some tokenizers drop every character of a text.
                row, ends[text] = (
                    np.array([self.tokenizer.unk_token_id]),
                    np.array([len(texts[text])], np.int32),
                )
            parts = np.array_split(row, math.ceil(len(row) / (self.max_tokens - 2)))
            windows += [self.window(text, part) for part in parts]
            window_ends.append(ends[text][np.cumsum([len(part) for part in parts]) - 1])
        order, columns = self._batcher.run(windows, self._step)
        evidence = by_text(windows, order, [len(window.ids) - 2 for window in windows], columns["evidence"])
        vectors = by_text(windows, order, [1] * len(windows), columns["vector"])
        return [
            {"end": end, "evidence": tokens, "window_end": window_end, "window_vector": vector.ravel()}
            for end, tokens, window_end, vector in zip(ends, evidence, window_ends, vectors, strict=True)
        ]

    def _step(self, batch: list[Window]) -> Columns:
        vectors, logits = self(batch)
        if not self._reads_tokens:
            logits = logits[:, :1].expand_as(logits)
        without_separator = [replace(window, ids=window.ids[:-1]) for window in batch]
        positions = self.runtime.tensor(scored_positions(without_separator, logits.shape[1]))
        return {"evidence": logits.flatten()[positions], "vector": vectors[:, 0].clone()}
