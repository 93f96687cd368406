"""Text that a model has memorised is as predictable to it as its own writing, and is no evidence."""

import numpy as np

from hapda_cli.detect.evidence import Evidence, mean
from hapda_cli.records import Array

_RUN = 24
# Mean log-probabilities. Fresh text, by a person or a model, almost never reaches the first.
_VERBATIM = -0.8
_FAMILIAR = -2.0


def fresh_tokens(logprobs: Array) -> Array:
    """A mask that leaves out each run of tokens that the model predicts almost word for word."""
    if len(logprobs) < _RUN:
        return np.ones(len(logprobs), bool)
    run = np.ones(_RUN, np.float32)
    return np.convolve(np.convolve(logprobs, run, "valid") > _VERBATIM * _RUN, run) == 0


def is_recalled(evidence: Evidence, roles: tuple[str, ...]) -> bool:
    """Whether the text is known almost word for word, or is very familiar and yet human in its style."""
    role = next((role for role in ("proxy", "cross") if role in roles), None)
    if role is None:
        return False
    human_style = "encoder" in roles and mean(evidence["encoder"]["evidence"]) < 0
    return mean(evidence[role]["logprob"]) > (_FAMILIAR if human_style else _VERBATIM)
