"""HAPDA's token weights: how much the two adapters disagree, discounted where both are unsure."""

import numpy as np

from hapda_cli.detect.evidence import Evidence
from hapda_cli.records import Array

# Each suffix, and the roles it needs. -u drops the uncertainty term; -m and -h put the reference in
# place of the machine-leaning and the human-leaning adapter. -log is not the paper's: it compares
# log-probabilities, so that unlikely tokens keep their say.
VARIANTS = {
    "+hapda": ("pair",),
    "+hapda-u": ("pair",),
    "+hapda-m": ("pair", "reference"),
    "+hapda-h": ("pair", "reference"),
    "+hapda-log": ("pair",),
}


def hapda_weights(evidence: Evidence, variant: str, ends: Array) -> Array:
    """Weights that sum to 1, for the tokens that end at `ends`."""
    weights = evidence.shared(variant, lambda: _pair_weights(evidence, variant))
    return normalised(realigned(weights, evidence["pair"]["end"], ends))


def _pair_weights(evidence: Evidence, variant: str) -> Array:
    pair = evidence["pair"]

    def side(adapter: str, replaced_in: str) -> tuple[Array, Array]:
        if variant == replaced_in:
            return evidence["reference"]["logprob"], evidence["reference"]["entropy"]
        return pair[f"{adapter}_logprob"], pair[f"{adapter}_entropy"]

    (hum, hum_entropy), (mac, mac_entropy) = side("hum", "+hapda-h"), side("mac", "+hapda-m")
    scale = np.positive if variant == "+hapda-log" else np.exp
    disagreement = np.abs(scale(hum, dtype=np.float64) - scale(mac, dtype=np.float64))
    if variant == "+hapda-u":
        return disagreement
    uncertainty = (hum_entropy + mac_entropy) / (2 * np.log(pair["vocabulary_size"][0]))
    return disagreement * np.maximum(1 - uncertainty, 0)


def normalised(weights: Array) -> Array:
    total = weights.sum()
    return weights / total if total > 0 else np.ones(len(weights)) / max(1, len(weights))


def realigned(values: Array, ends: Array, new_ends: Array) -> Array:
    """Spread each token's value over its characters, and sum those for each token of another tokenizer."""
    if np.array_equal(ends, new_ends):
        return values
    running = np.interp(new_ends, np.concatenate([[0], ends]), np.concatenate([[0], np.cumsum(values)]))
    return np.diff(running, prepend=0)
