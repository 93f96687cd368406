"""What a causal model would have written in a text's place: token by token, or from its middle on."""

import numpy as np
import torch

from hapda_cli.models.batching import causal_windows, padded
from hapda_cli.models.causal import CausalModel
from hapda_cli.models.decoding import Row, draw, sample
from hapda_cli.models.loading import tokenise
from hapda_cli.models.overlap import gram_overlaps
from hapda_cli.models.writing import Decoding, seed_of
from hapda_cli.records import Array, Stats

_HEAD_ROWS = 128
_MOST_REGENERATED_TOKENS = 300
_REGENERATION = Decoding(temperature=0.7)


def drawn_logprobs(scoring: CausalModel, sampling: CausalModel, text: str, draws: int, seed: int) -> Array:
    """The text's log-probabilities, then `draws` rows of those of tokens drawn in each one's place."""
    runtime, ids = scoring.runtime, tokenise(scoring.tokenizer, [text])[0][0]
    width = min(scoring.vocabulary_size, sampling.vocabulary_size)
    random, parts = np.random.default_rng(seed_of(seed, text)), []
    for window in causal_windows(0, ids, 0, min(scoring.window, sampling.window)):
        seen, hidden = runtime.tensor(padded([window])), {}
        for model in dict.fromkeys((scoring, sampling)):
            seen[:, 0] = model.start_id
            hidden[model] = model.hidden(seen)
        for start in range(window.context, len(window.ids), _HEAD_ROWS):
            end = min(start + _HEAD_ROWS, len(window.ids))
            logits = {m: m.logits(rows[start - 1 : end - 1])[:, :width].float() for m, rows in hidden.items()}
            uniforms = runtime.tensor(random.random((end - start, draws), np.float32))
            tokens = torch.cat([seen[0, start:end, None], draw(logits[sampling].softmax(-1), uniforms)], -1)
            parts.append(logits[scoring].log_softmax(-1).gather(-1, tokens))
    return torch.cat(parts).T.cpu().numpy()


def regenerated(model: CausalModel, text: str, count: int, seed: int) -> Stats:
    """Continuations of the text's first half, against its second. `span` holds that half's tokens."""
    (ids,), (ends,) = tokenise(model.tokenizer, [text])
    last = min(len(ids), model.window - 1, 2 * _MOST_REGENERATED_TOKENS)
    half = last // 2
    prompt, own_seed = np.concatenate([[model.start_id], ids[:half]]), seed_of(seed, text)
    rows = [Row(prompt, last - half, seed_of(own_seed, index)) for index in range(count)]
    samples = [one for one in sample(model.module, rows, _REGENERATION) if len(one.ids)]
    written = [model.tokenizer.decode(one.ids, skip_special_tokens=True) for one in samples]
    return {
        "span": np.array([half, last], np.int32),
        "logprob": np.array([one.logprobs.mean() for one in samples], np.float32),
        "overlap": gram_overlaps(text[ends[half - 1] if half else 0 : ends[last - 1]], written).ravel(),
    }
