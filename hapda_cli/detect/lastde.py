"""Lastde: likelihood over the spread of its diversity entropy across time scales."""

import numpy as np

from hapda_cli.detect.evidence import mean, ratio
from hapda_cli.records import Array


def _moving_sum(series: Array, width: int) -> Array:
    return np.correlate(series, np.ones(width), "valid")


def _diversity_entropy(series: Array, window: int, bins: int) -> float:
    """The entropy of the cosines between each window and the next, scaled to [0, 1]."""
    norms = np.sqrt(_moving_sum(series * series, window))
    cosines = _moving_sum(series[:-1] * series[1:], window) / np.maximum(norms[:-1] * norms[1:], 1e-30)
    counts = np.bincount(np.minimum((bins * (cosines + 1) / 2).astype(np.int64), bins - 1))
    shares = counts[counts > 0] / len(cosines)
    return float(-(shares @ np.log(shares)) / np.log(bins))


def lastde(logprobs: Array, window: int = 3, bins_per_token: int = 10, scales: int = 5) -> float:
    if len(logprobs) < window + scales:
        return np.nan
    series, bins = logprobs.astype(np.float64), bins_per_token * len(logprobs)
    # Cosines ignore scale, so moving sums stand in for moving averages.
    entropies = np.array(
        [_diversity_entropy(_moving_sum(series, t), window, bins) for t in range(1, scales + 1)]
    )
    return ratio(mean(series), entropies.std(ddof=1))
