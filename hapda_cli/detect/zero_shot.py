"""Detectors on one pass of one or two causal models. Higher is more machine-like; NaN is undefined.

Those that take `weights` average plainly without them, and are the HAPDA-weighted form with them.
"""

import numpy as np

from hapda_cli.detect.evidence import mean, ratio
from hapda_cli.records import Array, Stats


def _average(values: Array, weights: Array | None) -> float:
    return mean(values) if weights is None else float(weights @ values)


def likelihood(proxy: Stats, weights: Array | None = None) -> float:
    return _average(proxy["logprob"], weights)


def rank(proxy: Stats) -> float:
    return -mean(proxy["rank"])


def log_rank(proxy: Stats, weights: Array | None = None) -> float:
    return -_average(np.log(proxy["rank"]), weights)


def entropy(proxy: Stats, weights: Array | None = None) -> float:
    return _average(proxy["entropy"], weights)


def lrr(proxy: Stats) -> float:
    return ratio(likelihood(proxy), log_rank(proxy))


def gltr(proxy: Stats) -> float:
    """The share of tokens among the model's ten likeliest."""
    return mean(proxy["rank"] <= 10)


def fast_detectgpt(cross: Stats, weights: Array | None = None) -> float:
    excess, variance = cross["logprob"] - cross["mean"], cross["variance"]
    spread = ratio(mean(variance), len(variance)) if weights is None else np.square(weights) @ variance
    return ratio(_average(excess, weights), float(spread) ** 0.5)


def fast_detectgpt_single(proxy: Stats) -> float:
    """The proxy both samples and scores."""
    return fast_detectgpt({**proxy, "mean": -proxy["entropy"]})


def fast_detectgpt_token(cross: Stats, weights: Array | None = None) -> float:
    """Each token is standardised alone. One with no variance carries no evidence."""
    excess, deviation = cross["logprob"] - cross["mean"], np.sqrt(cross["variance"])
    return _average(np.divide(excess, deviation, out=np.zeros_like(excess), where=deviation > 0), weights)


def binoculars(cross: Stats) -> float:
    """One minus the published ratio, with the same positions in both of its terms."""
    return 1 - ratio(mean(cross["logprob"]), mean(cross["mean"]))


def preference(pair: Stats) -> float:
    return mean(pair["mac_logprob"] - pair["hum_logprob"])
