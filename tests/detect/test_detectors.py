"""The formulas against values worked out independently."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hapda_cli.detect import zero_shot
from hapda_cli.detect.dcbu import dcbu, probabilistic_feature, window_features
from hapda_cli.detect.evidence import Evidence
from hapda_cli.detect.lastde import lastde
from hapda_cli.detect.registry import DETECTORS
from hapda_cli.detect.signals import SIGNALS
from hapda_cli.detect.weights import hapda_weights, realigned
from hapda_cli.models.reductions import Distribution, cross_columns, model_columns
from hapda_cli.models.train_fusion import Fusion

P = Distribution(torch.tensor([[3, 1, 0, -1], [0, 2, 1, -2], [1, 0, 2, -1]]))
Q = Distribution(torch.tensor([[2, 1, -2, 0], [2, 3, 0, -1], [0, -2, 1, 3]]))
TOKENS, ENDS = torch.tensor([0, 2, 3]), np.array([2, 4, 8])
LOGPROBS, MEANS = np.array([-0.185182, -1.419717, -3.440190]), np.array([-1.060648, -1.017780, -3.010342])
VARIANCES, ENTROPIES = np.array([1.732179, 0.905814, 1.009921]), np.array([0.595087, 0.887543, 0.947537])
HUM, MAC, LN4 = np.array([0.5, 0.2, 0.1]), np.array([0.9, 0.1, 0.1]), math.log(4)


def evidence(hum=HUM, mac=MAC):
    proxy, cross = (
        {"end": ENDS, **{name: column.numpy() for name, column in columns.items()}}
        for columns in (model_columns(TOKENS, P), cross_columns(TOKENS, P, Q))
    )
    pair = {
        "end": ENDS,
        "hum_logprob": np.log(hum),
        "mac_logprob": np.log(mac),
        "vocabulary_size": np.array([4]),
    }
    pair |= {"hum_entropy": np.array([1, 0, 0.5]) * LN4, "mac_entropy": np.array([0.5, 0, 0.5]) * LN4}
    return Evidence({"proxy": proxy, "reference": proxy, "cross": cross, "pair": pair})


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "likelihood": -1.681696,
        "rank": -2.333333,
        "log-rank": -0.693147,
        "entropy": 0.810056,
        "lrr": 2.426175,
        "gltr": 1,
        "fast-detectgpt-single": -1.810707,
        "fast-detectgpt": 0.022870,
        "fast-detectgpt-token": np.mean((LOGPROBS - MEANS) / VARIANCES**0.5),
        "binoculars": 1 - 0.991416,
        "preference": math.log(0.9 / 0.5 * 0.1 / 0.2) / 3,
        # Disagreement is 0.4, 0.1 and 0, and certainty 0.25, 1 and 0.5, so the weights are 1/2, 1/2 and 0.
        "likelihood+hapda": LOGPROBS[:2].mean(),
        "log-rank+hapda": -math.log(2) / 2,
        "entropy+hapda": ENTROPIES[:2].mean(),
        "fast-detectgpt+hapda": (LOGPROBS - MEANS)[:2].sum() / VARIANCES[:2].sum() ** 0.5,
        "fast-detectgpt-token+hapda": np.mean(((LOGPROBS - MEANS) / VARIANCES**0.5)[:2]),
        "likelihood+hapda-u": LOGPROBS @ [0.8, 0.2, 0],
        "likelihood+hapda-m": np.average(
            LOGPROBS, weights=abs(HUM - np.exp(LOGPROBS)) * (1 - ([1, 0, 0.5] + ENTROPIES / LN4) / 2)
        ),
        "likelihood+hapda-h": np.average(
            LOGPROBS, weights=abs(MAC - np.exp(LOGPROBS)) * (1 - ([0.5, 0, 0.5] + ENTROPIES / LN4) / 2)
        ),
    }.items(),
)
def test_worked_values(name, expected):
    assert DETECTORS[name].score(evidence()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "name", ["likelihood", "log-rank", "entropy", "fast-detectgpt", "fast-detectgpt-token"]
)
def test_adapters_that_agree_give_the_plain_detector(name):
    agreeing = evidence(mac=HUM)
    assert DETECTORS[f"{name}+hapda"].score(agreeing) == pytest.approx(
        DETECTORS[name].score(agreeing), abs=1e-6
    )


def test_gltr_counts_the_top_ten():
    assert zero_shot.gltr({"rank": np.array([1, 10, 11, 500])}) == 0.5


def test_lastde():
    series = -np.array([1, 4, 2, 7, 1, 3, 5, 1, 2, 6, 3, 1.0])
    assert [lastde(np.roll(series, -shift)) for shift in range(3)] == pytest.approx(
        [-19.778921, -18.614566, -19.531961]
    )
    assert math.isnan(lastde(series[:7]))


def test_a_zero_denominator_gives_no_score():
    assert math.isnan(zero_shot.lrr({"logprob": np.array([-0.1]), "rank": np.array([1])}))
    assert math.isnan(zero_shot.fast_detectgpt(dict.fromkeys(("logprob", "mean", "variance"), np.zeros(2))))


def test_weights_are_spread_over_characters_for_another_tokenizer():
    assert hapda_weights(evidence(), "+hapda-u", np.array([1, 3, 8])) == pytest.approx([0.4, 0.5, 0.1])


@settings(derandomize=True, max_examples=50, database=None)
@given(st.lists(st.integers(1, 40)), st.lists(st.integers(1, 40)))
def test_realigning_loses_no_weight(first, second):
    ends, new_ends = np.array(sorted([*first, 40])), np.array(sorted([*second, 40]))
    moved = realigned(np.ones(len(ends)), ends, new_ends)
    assert moved.sum() == pytest.approx(len(ends))
    assert moved.min() >= 0


def test_the_probabilistic_feature_is_scaled_and_then_padded():
    feature = probabilistic_feature(np.log([0.5, 0.1, 0.2]), np.log([0.5, 0.9, 0.4]))
    assert feature == pytest.approx([1, 0, 0.75, *[0] * 509])
    assert not probabilistic_feature(np.log([0.5, 0.5]), np.log([0.5, 0.5])).any()


def test_dcbu_in_numpy_matches_the_network_that_was_trained():
    random = np.random.default_rng(0)
    encoder = {"window_end": np.array([10, 20]), "window_vector": random.normal(size=16).astype(np.float32)}
    causal = {"end": np.arange(1, 21), "logprob": -random.random(20) - 1, "top_logprob": -random.random(20)}
    network = Fusion(8, 512).eval().requires_grad_(False)
    logits = network(*map(torch.tensor, window_features(encoder, causal)))
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    assert dcbu(encoder, causal, weights) == pytest.approx(
        (logits[:, 1] - logits[:, 0]).mean().item(), abs=1e-5
    )


def test_a_signal_skips_the_opening_and_grows_with_the_root_of_the_length():
    logprobs = np.concatenate([np.full(30, -9.0), np.full(75, -2.0)])
    text = Evidence({"proxy": {"logprob": logprobs, "entropy": np.full(105, 3.0)}})
    assert SIGNALS["curvature"].score(text) == pytest.approx(0.5**0.5)
