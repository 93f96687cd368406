"""From a few rows of logits to the per-token statistics that the cache holds."""

from functools import cached_property

import torch

from hapda_cli.models.batching import Columns


class Distribution:
    """One model's next-token distributions at some positions, in float32."""

    def __init__(self, logits: torch.Tensor) -> None:
        self.logits = logits.float()

    @cached_property
    def logprobs(self) -> torch.Tensor:
        return self.logits.log_softmax(-1)

    @cached_property
    def probs(self) -> torch.Tensor:
        return self.logits.softmax(-1)

    def logprob_of(self, targets: torch.Tensor) -> torch.Tensor:
        return self.logprobs.gather(-1, targets[:, None])[:, 0]

    def cut(self, width: int) -> "Distribution":
        return self if self.logits.shape[-1] == width else Distribution(self.logits[:, :width])


def _moments(logprobs: torch.Tensor, probs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean and variance of `logprobs` under `probs`."""
    weighted = probs * logprobs
    mean = weighted.sum(-1)
    return mean, (weighted.mul_(logprobs).sum(-1) - mean.square()).clamp_min(0)


def model_columns(targets: torch.Tensor, model: Distribution) -> Columns:
    mean, variance = _moments(model.logprobs, model.probs)
    observed = model.logits.gather(-1, targets[:, None])
    # Counting in floats is several times as fast as summing booleans, and exact below 2**24.
    larger = torch.gt(model.logits, observed, out=torch.empty_like(model.logits)).sum(-1)
    return {
        "logprob": model.logprob_of(targets),
        "rank": larger.int() + 1,
        "entropy": -mean,
        "variance": variance,
        "top_logprob": model.logprobs.amax(-1),
    }


def cross_columns(targets: torch.Tensor, scoring: Distribution, sampling: Distribution) -> Columns:
    width = min(scoring.logits.shape[-1], sampling.logits.shape[-1])
    scoring, sampling = scoring.cut(width), sampling.cut(width)
    mean, variance = _moments(scoring.logprobs, sampling.probs)
    return {"logprob": scoring.logprob_of(targets), "mean": mean, "variance": variance}


def pair_columns(targets: torch.Tensor, hum: Distribution, mac: Distribution) -> Columns:
    return {
        "hum_logprob": hum.logprob_of(targets),
        "hum_entropy": -(hum.probs * hum.logprobs).sum(-1),
        "mac_logprob": mac.logprob_of(targets),
        "mac_entropy": -(mac.probs * mac.logprobs).sum(-1),
        "total_variation": (hum.probs - mac.probs).abs_().sum(-1) / 2,
    }
