"""What a combination can weigh: every detector, and some measures made for the purpose."""

import math
from collections.abc import Callable

from hapda_cli.detect.evidence import Evidence, mean
from hapda_cli.detect.recall import fresh_tokens
from hapda_cli.detect.registry import DETECTORS, Detector
from hapda_cli.records import Array

# A text may open with a title, a question or its prompt, and first tokens have little context in any text.
_OPENING = 30
# Evidence grows with the root of the length, up to that of a calibration text.
_USUAL_TOKENS, _MOST_TOKENS = 150, 300


def _opening(tokens: Array) -> int:
    return min(_OPENING, len(tokens) // 3)


def _encoder_body(evidence: Evidence) -> float:
    logits = evidence["encoder"]["evidence"]
    return mean(logits[_opening(logits) :])


def _encoder_by_length(evidence: Evidence) -> float:
    """The encoder errs less on more text, which its own log-odds understate."""
    return _encoder_body(evidence) * SIGNALS["length"].score(evidence)


def _counted(evidence: Evidence, role: str) -> tuple[Array, float]:
    """The tokens that count, and the weight that their number gives."""
    logprobs = evidence[role]["logprob"]
    tokens = fresh_tokens(logprobs)
    tokens[: _opening(logprobs)] = False
    return tokens, math.sqrt(min(int(tokens.sum()), _MOST_TOKENS) / _USUAL_TOKENS)


def _signal(name: str, role: str, per_token: Callable[[dict[str, Array]], Array]) -> Detector:
    def score(evidence: Evidence) -> float:
        tokens, weight = evidence.shared(("counted", role), lambda: _counted(evidence, role))
        return weight and weight * mean(per_token(evidence[role])[tokens])

    return Detector(name, (role,), score, "hapda")


SIGNALS = DETECTORS | {
    signal.name: signal
    for signal in [
        Detector("encoder-body", ("encoder",), _encoder_body, "hapda"),
        Detector("encoder-by-length", ("encoder", "proxy"), _encoder_by_length, "hapda"),
        _signal("curvature", "proxy", lambda proxy: proxy["logprob"] + proxy["entropy"]),
        _signal("cross-curvature", "cross", lambda cross: cross["logprob"] - cross["mean"]),
        # Top-k and top-p sampling never pick these.
        _signal("rare-tokens", "proxy", lambda proxy: proxy["rank"] > 100),
        _signal("openness", "proxy", lambda proxy: proxy["entropy"]),
        _signal("length", "proxy", lambda proxy: proxy["rank"] > 0),
    ]
}
