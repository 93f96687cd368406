"""DCBU's two features, and the network that fuses them."""

import numpy as np

from hapda_cli.records import Array, Stats

PROBABILISTIC_WIDTH = 512


def probabilistic_feature(logprobs: Array, top_logprobs: Array) -> Array:
    """How far each token falls short of the likeliest one, min-max scaled and then padded."""
    shortfall = (np.exp(logprobs) - np.exp(top_logprobs))[:PROBABILISTIC_WIDTH]
    feature = np.zeros(PROBABILISTIC_WIDTH, np.float32)
    if len(shortfall) and (spread := np.ptp(shortfall)) > 0:
        feature[: len(shortfall)] = (shortfall - shortfall.min()) / spread
    return feature


def window_features(encoder: Stats, causal: Stats) -> tuple[Array, Array]:
    """The semantic and the probabilistic feature, with a row for each of the encoder's windows."""
    cuts = np.searchsorted(causal["end"], encoder["window_end"][:-1], side="right")
    windows = zip(np.split(causal["logprob"], cuts), np.split(causal["top_logprob"], cuts), strict=True)
    probabilistic = np.stack([probabilistic_feature(*window) for window in windows])
    return encoder["window_vector"].reshape(len(probabilistic), -1), probabilistic


def dcbu(encoder: Stats, causal: Stats, network: Stats) -> float:
    """The log-odds of machine writing, averaged over windows."""

    def linear(name: str, values: Array) -> Array:
        return values @ network[f"{name}.weight"].T + network[f"{name}.bias"]

    semantic, probabilistic = window_features(encoder, causal)
    joined = np.hstack([linear("semantic", semantic), linear("probabilistic", probabilistic)])
    logits = linear("output", np.maximum(linear("hidden", np.maximum(joined, 0)), 0))
    return float(np.mean(logits[:, 1] - logits[:, 0]))
