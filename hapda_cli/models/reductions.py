"""From a few rows of logits to the per-token statistics that the cache holds."""

import math

import torch

from hapda_cli.models.batching import Columns

_LN2 = math.log(2)


class Distribution:
    """One model's next-token distributions at some positions, in float32.

    They are kept unnormalised and in base 2, which takes half the time of a softmax and a log-softmax.
    """

    def __init__(self, logits: torch.Tensor) -> None:
        self._logits = logits
        values = logits.to(torch.float32, copy=True)
        self.bits = values.sub_(values.amax(-1, keepdim=True)).mul_(1 / _LN2)
        self.weights = self.bits.exp2()
        self.total = self.weights.sum(-1)
        self.top_logprob = -self.total.log()

    def _in_nats(self, bits: torch.Tensor) -> torch.Tensor:
        return self.top_logprob.add(bits, alpha=_LN2)

    def logprob_of(self, targets: torch.Tensor) -> torch.Tensor:
        return self._in_nats(self.bits.gather(-1, targets[:, None])[:, 0])

    def entropy(self) -> torch.Tensor:
        return -self._in_nats((self.weights * self.bits).sum(-1) / self.total)

    def moments_under(self, sampling: "Distribution") -> tuple[torch.Tensor, torch.Tensor]:
        """The mean and variance of this model's log-probability for a token drawn from `sampling`."""
        weighted = sampling.weights * self.bits
        mean = weighted.sum(-1) / sampling.total
        square = weighted.mul_(self.bits).sum(-1) / sampling.total
        return self._in_nats(mean), (square - mean.square()).clamp_min(0) * _LN2**2

    def cut(self, width: int) -> "Distribution":
        return self if self.bits.shape[-1] == width else Distribution(self._logits[:, :width])


def model_columns(targets: torch.Tensor, model: Distribution) -> Columns:
    mean, variance = model.moments_under(model)
    observed = model.bits.gather(-1, targets[:, None])
    # Counting in floats is several times as fast as summing booleans, and exact below 2**24.
    larger = torch.gt(model.bits, observed, out=torch.empty_like(model.bits)).sum(-1)
    return {
        "logprob": model.logprob_of(targets),
        "rank": larger.int() + 1,
        "entropy": -mean,
        "variance": variance,
        "top_logprob": model.top_logprob,
    }


def cross_columns(targets: torch.Tensor, scoring: Distribution, sampling: Distribution) -> Columns:
    width = min(scoring.bits.shape[-1], sampling.bits.shape[-1])
    scoring, sampling = scoring.cut(width), sampling.cut(width)
    mean, variance = scoring.moments_under(sampling)
    return {"logprob": scoring.logprob_of(targets), "mean": mean, "variance": variance}


def pair_columns(targets: torch.Tensor, hum: Distribution, mac: Distribution) -> Columns:
    difference = hum.weights.addcmul(mac.weights, (hum.total / mac.total)[:, None], value=-1)
    return {
        "hum_logprob": hum.logprob_of(targets),
        "hum_entropy": hum.entropy(),
        "mac_logprob": mac.logprob_of(targets),
        "mac_entropy": mac.entropy(),
        "total_variation": difference.abs_().sum(-1) / (2 * hum.total),
    }
