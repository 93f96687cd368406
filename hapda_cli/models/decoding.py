"""Sampling from a local model, with a random stream of its own for each row of a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from hapda_cli.errors import ModelError
from hapda_cli.models.batching import is_out_of_memory
from hapda_cli.models.causal import CausalModel
from hapda_cli.models.loading import tokenise
from hapda_cli.models.writing import Decoding, Request
from hapda_cli.records import Array


@dataclass(frozen=True)
class Row:
    prompt: Array
    max_tokens: int
    seed: int
    may_end: bool = True


@dataclass(frozen=True)
class Sample:
    """The new tokens, without the one that ended them, and their log-probabilities at temperature 1."""

    ids: Array
    logprobs: Array


def draw(probs: torch.Tensor, uniforms: torch.Tensor) -> torch.Tensor:
    """For each row of `probs`, the tokens that its row of `uniforms` picks."""
    running = probs.cumsum(-1)
    # A uniform of 0 must not pick a token that has no probability.
    return torch.searchsorted(running, (uniforms * running[:, -1:]).clamp_min(1e-30))


class _Chooser:
    """A logits processor that makes the choice itself, since `generate` has one random stream for all."""

    def __init__(
        self, rows: Sequence[Row], decoding: Decoding, ends: list[int], device: torch.device
    ) -> None:
        steps = max(row.max_tokens for row in rows)
        streams = [np.random.default_rng(row.seed).random(steps, np.float32) for row in rows]
        self._uniforms = torch.from_numpy(np.stack(streams)).to(device)
        self._limits = torch.tensor([row.max_tokens for row in rows], device=device)
        self._end_penalty = torch.tensor([[0 if row.may_end else torch.inf] for row in rows], device=device)
        self._ends, self._temperature = ends, decoding.temperature
        self._filters = [TopKLogitsWarper(decoding.top_k)] if decoding.top_k else []
        self._filters += [TopPLogitsWarper(decoding.top_p)] if decoding.top_p < 1 else []
        self.logprobs: list[torch.Tensor] = []

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        logprobs, step = scores.log_softmax(-1), len(self.logprobs)
        scores[:, self._ends] -= self._end_penalty
        if self._temperature:
            scores = scores / self._temperature
            for keep_likeliest in self._filters:
                scores = keep_likeliest(input_ids, scores)
            chosen = draw(scores.softmax(-1), self._uniforms[:, step, None])
        else:
            chosen = scores.argmax(-1, keepdim=True)
        self.logprobs.append(logprobs.gather(-1, chosen))
        return torch.full_like(scores, -torch.inf).scatter_(-1, chosen, 0)

    def at_limit(self, input_ids: torch.Tensor, scores: Any, **options: Any) -> torch.Tensor:
        return self._limits <= len(self.logprobs)


def sample(
    module: Any,
    rows: Sequence[Row],
    decoding: Decoding,
    complete: Callable[[torch.Tensor], torch.Tensor] | None = None,
) -> list[Sample]:
    """Sample the rows as one batch. `complete` says, from the tokens so far, which rows need no more."""
    width = max(len(row.prompt) for row in rows)
    gaps = [(width - len(row.prompt), 0) for row in rows]
    if module.config.is_encoder_decoder:
        gaps = [gap[::-1] for gap in gaps]
    ids = np.stack([np.pad(row.prompt, gap) for row, gap in zip(rows, gaps, strict=True)])
    mask = np.stack([np.pad(np.ones_like(row.prompt), gap) for row, gap in zip(rows, gaps, strict=True)])
    ends = np.ravel(module.generation_config.eos_token_id).tolist()
    chooser = _Chooser(rows, decoding, ends, module.device)
    stops: list[Any] = [
        chooser.at_limit,
        *([lambda ids, scores, **options: complete(ids)] if complete else []),
    ]
    output = module.generate(
        input_ids=torch.from_numpy(ids).to(module.device),
        attention_mask=torch.from_numpy(mask).to(module.device),
        logits_processor=[chooser],
        stopping_criteria=stops,
        max_new_tokens=max(row.max_tokens for row in rows),
        pad_token_id=ends[0],
        # Whatever the checkpoint prefers, the chooser must see its plain logits.
        do_sample=False,
        num_beams=1,
        repetition_penalty=1.0,
        no_repeat_ngram_size=0,
    )
    logprobs = torch.cat(chooser.logprobs, -1).cpu().numpy()
    new = output[:, -logprobs.shape[1] :].cpu().numpy()
    lengths = np.minimum((np.isin(new, ends).cumsum(-1) == 0).sum(-1), [row.max_tokens for row in rows])
    return [Sample(new[row, :length], logprobs[row, :length]) for row, length in enumerate(lengths)]


class LocalWriter:
    def __init__(self, model: CausalModel) -> None:
        self._model = model

    def write(self, requests: Sequence[Request], decoding: Decoding) -> list[str]:
        """A batch that does not fit the device is written in halves."""
        try:
            samples = sample(self._model.module, [self._row(request) for request in requests], decoding)
        except RuntimeError as error:
            if len(requests) == 1 or not is_out_of_memory(error):
                raise
            samples = []
        if not samples:  # Out here, the traceback no longer holds the failed batch's memory.
            half = len(requests) // 2
            return self.write(requests[:half], decoding) + self.write(requests[half:], decoding)
        return [self._model.tokenizer.decode(one.ids, skip_special_tokens=True) for one in samples]

    def _row(self, request: Request) -> Row:
        """The prompt keeps at least half the window. A continuation may not end early."""
        model = self._model
        before, after = self._chat_frame() if request.chat else ([model.start_id], [])
        room = model.window - len(before) - len(after)
        text = tokenise(model.tokenizer, [request.prompt])[0][0][: max(room // 2, room - request.max_tokens)]
        prompt = np.concatenate([before, text, after]).astype(np.int64)
        return Row(prompt, min(request.max_tokens, room - len(text)), request.seed, may_end=request.chat)

    def _chat_frame(self) -> list[list[int]]:
        """The tokens around a user's message. Only these may be control tokens."""
        tokenizer, mark = self._model.tokenizer, "\ue000"
        if not tokenizer.chat_template:
            raise ModelError(f"{self._model.name} has no chat template: name an instruction-tuned model.")
        frame = tokenizer.apply_chat_template(
            [{"role": "user", "content": mark}], tokenize=False, add_generation_prompt=True
        )
        return tokenizer(frame.split(mark), add_special_tokens=False, split_special_tokens=False).input_ids
