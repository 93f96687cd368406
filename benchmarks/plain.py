"""The usual research script: one text at a time, each detector with its own passes, rank by sorting.

It shares no code with hapda, so it is both the baseline for speed and the check on the scores.
"""

import time

import torch


class Plain:
    """`sampling` is also the proxy of the one-model detectors, as in hapda's default preset."""

    def __init__(self, sampling, scoring, window=1024):
        self.sampling, self.scoring, self.window = sampling, scoring, window

    @torch.no_grad()
    def logits(self, model_and_tokenizer, text):
        """The logits that predict each token, and the tokens. A long text goes in overlapping windows."""
        model, tokenizer = model_and_tokenizer
        ids = tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids
        rows, done = [], 0
        while done < len(ids):
            first = max(0, done - self.window // 8)
            seen = ids[first : first + self.window - 1]
            output = model(
                torch.tensor([[tokenizer.bos_token_id, *seen]], device=model.device), use_cache=False
            )
            rows.append(output.logits[0, done - first : -1].float())
            done = first + len(seen)
        return rows[0] if len(rows) == 1 else torch.cat(rows), torch.tensor(ids, device=model.device)[:, None]

    @staticmethod
    def ranks(logits, ids):
        return (logits.argsort(-1, descending=True) == ids).nonzero()[:, 1] + 1

    def likelihood(self, text):
        logits, ids = self.logits(self.sampling, text)
        return logits.log_softmax(-1).gather(-1, ids).mean().item()

    def log_rank(self, text):
        return -self.ranks(*self.logits(self.sampling, text)).log().mean().item()

    def entropy(self, text):
        logits, _ = self.logits(self.sampling, text)
        return -(logits.softmax(-1) * logits.log_softmax(-1)).sum(-1).mean().item()

    def lrr(self, text):
        logits, ids = self.logits(self.sampling, text)
        return -(logits.log_softmax(-1).gather(-1, ids).sum() / self.ranks(logits, ids).log().sum()).item()

    def _two_models(self, text):
        logits, ids = self.logits(self.scoring, text)
        return logits.log_softmax(-1), self.logits(self.sampling, text)[0].softmax(-1), ids

    def fast_detectgpt(self, text):
        logprobs, probs, ids = self._two_models(text)
        mean = (probs * logprobs).sum(-1)
        variance = (probs * logprobs.square()).sum(-1) - mean.square()
        return ((logprobs.gather(-1, ids).sum() - mean.sum()) / variance.sum().sqrt()).item()

    def binoculars(self, text):
        logprobs, probs, ids = self._two_models(text)
        return 1 - (logprobs.gather(-1, ids).mean() / (probs * logprobs).sum(-1).mean()).item()

    def score(self, detector, texts):
        return [getattr(self, detector.replace("-", "_"))(text) for text in texts]


def timed(function, *arguments):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def matmul_rate(runtime, size):
    """FLOP/s of a large square product: the best of several rounds, through the fastest kernel at hand."""
    from hapda_cli.models.kernels import prepack

    values = torch.randn(size, size, device=runtime.device).to(runtime.dtype)
    layers = [torch.nn.Linear(size, size, False, runtime.device, runtime.dtype) for _ in range(2)]
    prepack(layers[1], runtime)

    @torch.no_grad()
    def products(layer):
        return [layer(values) for _ in range(10)][-1][0, 0].item()

    return 10 * 2 * size**3 / min(timed(products, layer)[0] for layer in layers for _ in range(4))


def flops(model, lengths):
    """The multiplications and additions of one pass over windows of these lengths, with no padding."""
    linear = sum(m.in_features * m.out_features for m in model.modules() if isinstance(m, torch.nn.Linear))
    attention = model.config.num_hidden_layers * model.config.hidden_size
    return sum(2 * length * (linear + attention * length) for length in lengths)
