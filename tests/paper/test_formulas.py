"""The sampling detectors' formulas, against values worked out by hand."""

import math
from random import Random

import numpy as np
import pytest

from hapda_cli.detect import multi_pass
from hapda_cli.detect.evidence import Evidence
from hapda_cli.detect.lastde import lastde
from hapda_cli.detect.registry import DETECTORS
from hapda_cli.models.overlap import gram_overlaps, similarities
from hapda_cli.models.perturbing import ATTEMPTS, Masked, perturbed

PROXY = {"logprob": np.array([-1.0, -2, -6]), "rank": np.array([1, 2, 4]), "end": np.array([1, 2, 3])}
COPIES = {"logprob": np.array([-4.0, -8]), "log_rank": np.array([1.0, 2])}


def weighted_detectgpt(hum, mac, name="detectgpt+hapda"):
    pair = {
        "hum_logprob": np.log(hum),
        "mac_logprob": np.log(mac),
        "end": PROXY["end"],
        "vocabulary_size": [4],
    }
    pair |= {"hum_entropy": np.ones(3), "mac_entropy": np.ones(3)}
    return DETECTORS[name].score(Evidence({"proxy": PROXY, "perturbations": COPIES, "pair": pair}))


def test_detectgpt_and_npr():
    assert multi_pass.detectgpt(PROXY, COPIES) == pytest.approx((-3 + 6) / 2)
    assert multi_pass.detectgpt(PROXY, {"logprob": np.array([-4.0])}) == pytest.approx(1)
    assert multi_pass.npr(PROXY, COPIES) == pytest.approx(1.5 / math.log(2))


def test_weighted_detectgpt_is_the_plain_one_under_uniform_weights():
    assert weighted_detectgpt([0.2, 0.5, 0.3], [0.4, 0.3, 0.5]) == pytest.approx(1.5)
    # Weights of 3/4, 1/4 and 0.
    assert weighted_detectgpt([0.2, 0.5, 0.3], [0.5, 0.4, 0.3]) == pytest.approx((-1.25 + 6) / 2)


def test_the_log_variant_weights_by_the_ratio_of_probabilities():
    # Ratios of 2, 1 and 1/8 give weights of 1/4, 0 and 3/4.
    found = weighted_detectgpt([0.8, 0.5, 0.001], [0.4, 0.5, 0.008], "detectgpt+hapda-log")
    assert found == pytest.approx((-4.75 + 6) / 2)


def test_lastde_plus_on_rotations_of_a_series():
    series = -np.array([1.0, 4, 2, 7, 1, 3, 5, 1, 2, 6, 3, 1])
    values = np.array([lastde(np.roll(series, -shift)) for shift in range(4)])
    assert multi_pass.lastde_plus({"value": values}) == pytest.approx(0.027328, abs=1e-5)
    assert math.isnan(multi_pass.lastde_plus({"value": np.full(4, np.nan)}))


def test_bscore_counts_stemmed_grams_and_skips_empty_regenerations():
    overlap = gram_overlaps(
        "The dogs walked home, slowly.", ["the dog walks home again now", "!", "no match"]
    )
    # The first shares two of three 3-grams and one of two 4-grams, and has six words.
    first = (3 * math.log(3) * 2 / (3 * 6) + 4 * math.log(4) * 1 / (2 * 6)) / (3 + 4)
    assert multi_pass.bscore({"overlap": overlap.ravel()}) == pytest.approx(first / 2)


def test_wscore_reads_only_the_regenerated_tokens():
    assert multi_pass.wscore(PROXY, {"span": np.array([1, 3]), "logprob": np.array([-1.0, -2])}) == -2.5


def test_raidar():
    features = similarities("a b c d", "a b c x")
    assert features == pytest.approx([3 / 4, 2 / 4, 1 / 4, 0, 12 / 14, 12 / 14])
    assert multi_pass.raidar({"similarity": np.array(features)}) == pytest.approx((1.5 + 24 / 14) / 6)


@pytest.mark.parametrize("seed", range(20))
def test_masks_cover_fifteen_percent_and_never_touch(seed):
    words = [f"w{n}" for n in range(Random(seed).randint(14, 300))]
    masked = Masked.at_random(words, seed)
    assert len(masked.starts) == int(0.3 * len(words) / 4 + 1e-9)
    assert all(masked.kept[1:-1]) and masked.starts[-1] + 2 <= len(words)
    assert masked.filled([]) == " ".join(words)
    assert len(masked.filled(["X"] * 99).split()) == len(words) - len(masked.starts)


def test_only_copies_that_lack_fills_are_retried_and_not_for_ever():
    sizes = []

    def fill(masks):
        sizes.append(len(masks))
        return [["X"] * len(masks[0].starts), *([] for _ in masks[1:])]

    text = " ".join(f"w{n}" for n in range(40))
    assert [copy.count("X") for copy in perturbed(text, 5, 0, fill)] == [3, 3, 3, 0, 0]
    assert sizes == [5 - attempt for attempt in range(ATTEMPTS)]


def test_a_long_text_is_perturbed_all_along_and_a_short_one_not_at_all():
    def fill(masks):
        return [["X X"] * len(masked.starts) for masked in masks]

    [copy] = perturbed(" ".join(["w"] * 1000), 1, 0, fill)
    assert len(copy.split()) == 1000 and "X" in copy[:400] and "X" in copy[-400:]
    assert perturbed(" ".join(["w"] * 13), 3, 0, fill) == []
