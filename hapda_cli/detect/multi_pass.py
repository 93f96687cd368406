"""The detectors that compare a text with samples. Higher is more machine-like; NaN is undefined."""

import numpy as np

from hapda_cli.detect.evidence import mean, ratio
from hapda_cli.detect.lastde import lastde
from hapda_cli.detect.zero_shot import likelihood, log_rank
from hapda_cli.records import Array, Stats

_GRAM_LENGTHS = np.arange(1, 26)
_SHORTEST_GRAM = 3


def detectgpt(proxy: Stats, copies: Stats, weights: Array | None = None) -> float:
    if not len(copies["logprob"]):
        return np.nan
    # Equal copies differ by rounding, which is no spread.
    spread = deviation if (deviation := copies["logprob"].std()) > 1e-6 else 1
    return float((likelihood(proxy, weights) - mean(copies["logprob"])) / spread)


def npr(proxy: Stats, copies: Stats) -> float:
    return ratio(mean(copies["log_rank"]), -log_rank(proxy))


def lastde_4_8_15(logprobs: Array) -> float:
    """Lastde with the settings of Lastde++. The cache knows it by this name."""
    return lastde(logprobs, window=4, bins_per_token=8, scales=15)


def lastde_plus(draws: Stats) -> float:
    own, drawn = draws["value"][0], draws["value"][1:]
    drawn = drawn[np.isfinite(drawn)]
    return ratio(own - mean(drawn), drawn.std(ddof=1)) if len(drawn) > 1 else np.nan


def bscore(regenerations: Stats) -> float:
    counted = _GRAM_LENGTHS >= _SHORTEST_GRAM
    lengths, overlaps = _GRAM_LENGTHS[counted], regenerations["overlap"].reshape(-1, len(counted))[:, counted]
    return mean(overlaps @ (lengths * np.log(lengths)) / (1e-8 + (overlaps > 0) @ lengths))


def wscore(proxy: Stats, regenerations: Stats) -> float:
    return mean(proxy["logprob"][slice(*regenerations["span"])]) - mean(regenerations["logprob"])


def raidar(rewrites: Stats) -> float:
    """The mean of its features over the rewrites, in place of the paper's trained classifier."""
    return mean(rewrites["similarity"])
