from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from hapda_cli.errors import UsageError
from hapda_cli.evaluate.measure import measure
from hapda_cli.evaluate.slices import length_band
from hapda_cli.evaluate.table import ScoreTable


def table_of(is_machine, scores, group=None, flags=None, **columns):
    rows = np.arange(len(is_machine))
    return ScoreTable(
        is_machine=np.array(is_machine, bool),
        group=rows if group is None else group,
        text=rows if group is None else 2 * group + is_machine,
        undecided=rows < 0,
        failed=rows < 0,
        scores={name: np.array(values, float) for name, values in scores.items()},
        flags={name: np.array(values, float) for name, values in (flags or {}).items()},
        columns={name: np.array(values) for name, values in columns.items()},
    )


def pairs(count, seed=0):
    is_machine = np.arange(2 * count) % 2 == 1
    return (
        is_machine,
        np.random.default_rng(seed).normal(size=2 * count) + is_machine,
        np.arange(2 * count) // 2,
    )


def width(bounds):
    return bounds[1] - bounds[0]


def test_intervals_cover_the_true_auroc():
    truth, covered = 0.7602, 0  # The normal CDF at 1/sqrt(2).
    for seed in range(200):
        is_machine, scores, group = pairs(100, seed)
        figures = measure(table_of(is_machine, {"d": scores}, group), resamples=200)
        low, high = figures["detectors"]["d"]["intervals"]["auroc"]
        covered += low <= truth <= high
    assert 180 <= covered <= 198


def test_repeating_a_group_does_not_narrow_its_interval():
    is_machine, scores, group = pairs(80)
    once = measure(table_of(is_machine, {"d": scores}, group))
    repeated = measure(table_of(np.tile(is_machine, 5), {"d": np.tile(scores, 5)}, np.tile(group, 5)))
    assert repeated["detectors"]["d"]["intervals"]["auroc"] == once["detectors"]["d"]["intervals"]["auroc"]
    assert (repeated["counts"]["human"], repeated["counts"]["distinct_human"]) == (400, 80)


def test_weighted_variant_is_paired_with_its_plain_detector_on_shared_rows():
    is_machine, plain, group = pairs(200)
    weighted = plain + 0.1 * is_machine
    weighted[:100] = np.nan
    scores = {"d": plain, "d+hapda-u": weighted, "lonely+hapda": plain}
    detectors = measure(table_of(is_machine, scores, group))["detectors"]
    gain = detectors["d+hapda-u"]["versus_plain"]
    expected = roc_auc_score(is_machine[100:], weighted[100:]) - roc_auc_score(is_machine[100:], plain[100:])
    assert (gain["detector"], gain["auroc"]) == ("d", pytest.approx(expected, abs=1e-6))
    assert gain["intervals"]["auroc"][0] > 0
    assert width(gain["intervals"]["auroc"]) < width(detectors["d"]["intervals"]["auroc"]) / 4
    assert detectors["d+hapda-u"]["unscored"] == 100
    assert "versus_plain" not in detectors["lonely+hapda"]


def test_unpaired_generators_meet_the_humans_of_their_domains():
    table = table_of(
        [0, 0, 1, 1, 0, 1, 1],
        {"d": [1, 3, 2, 4, 10, 9, 0]},
        domain=["a", "a", "a", "a", "b", "b", "no humans"],
        generator=["human", "human", "x", "y", "human", "z", "z"],
        length=["s", "s", "s", "l", "s", "s", "s"],
    )
    figures = measure(table, by=["generator", "length"])
    aurocs = {name: part["detectors"]["d"]["auroc"] for name, part in figures["slices"]["generator"].items()}
    assert aurocs == {"human": None, "x": 0.5, "y": 1, "z": 0}
    assert figures["detectors"]["d"]["mean_cell_auroc"] == 0.5
    assert figures["slices"]["length"]["l"]["detectors"]["d"]["auroc"] is None


def test_paired_cells_keep_their_own_humans():
    table = table_of([0, 1, 0, 1], {"d": [1, 2, 3, 4]}, generator=["x", "x", "y", "y"])
    detector = measure(table)["detectors"]["d"]
    assert (detector["mean_cell_auroc"], detector["auroc"]) == (1, 0.75)
    assert detector["intervals"]["auroc"] is None, "two texts of each label support no interval"


def test_constant_scores_flag_nothing():
    detector = measure(table_of([0, 1] * 200, {"d": [7] * 400}))["detectors"]["d"]
    assert (detector["auroc"], detector["tpr_at_fpr"]["0.05"], detector["achieved_fpr"]["0.05"]) == (
        0.5,
        0,
        0,
    )


def test_flag_rate_counts_distinct_judged_humans_and_abstaining_is_a_miss():
    is_machine, group = np.array([0, 0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 2, 0, 1])
    flags = {"d": [1, 1, 1, 0, np.nan, 1, np.nan]}
    decided = measure(table_of(is_machine, {"d": range(7)}, group, flags))["detectors"]["d"]["calibrated"]
    assert [decided[name] for name in ("human_flagged", "human_judged", "fpr", "tpr")] == [1, 2, 0.5, 0.5]


def test_no_false_flag_in_a_small_sample_is_not_a_rate_of_zero():
    detector = measure(table_of([0] * 20, {"d": range(20)}, flags={"d": [0] * 20}))["detectors"]["d"]
    assert detector["calibrated"]["intervals"]["fpr"] == [0, 0.1684]  # Clopper-Pearson for 0 of 20.
    assert detector["auroc"] is None
    assert detector["calibrated"]["macro_f1"] is None


def test_per_domain_thresholds_match_a_plain_loop():
    is_machine, scores, group = pairs(900)
    domain, attack = np.array(["a", "b", "c"])[group % 3], np.where(group % 4 == 0, "typo", "none")
    scores += 3 * (group % 3) + (attack == "typo")
    table = table_of(is_machine, {"d": scores}, group, domain=domain, attack=attack)
    figures = measure(table, by=["attack"], per_domain_thresholds=True, resamples=200)
    flagged = np.zeros(len(scores), bool)
    for name in "abc":
        clean = np.sort(scores[(domain == name) & ~is_machine & (attack == "none")])[::-1]
        flagged |= (domain == name) & (scores > clean[len(clean) // 20])
    for section, rows in ((figures, is_machine), (figures["slices"]["attack"]["typo"], attack == "typo")):
        detector = section["detectors"]["d"]
        assert detector["tpr_at_fpr"]["0.05"] == pytest.approx(flagged[rows & is_machine].mean(), abs=1e-6)
        low, high = detector["intervals"]["tpr_at_fpr"]["0.05"]
        assert low < detector["tpr_at_fpr"]["0.05"] < high
    assert 0.04 < figures["detectors"]["d"]["achieved_fpr"]["0.05"] <= 0.05

    no_clean_c = replace(table, columns={"domain": domain, "attack": np.where(domain == "c", "typo", "none")})
    with pytest.raises(UsageError, match="domain c"):
        measure(no_clean_c, per_domain_thresholds=True)


def test_length_bands_come_in_order():
    words = [2000, 49, 50, 799, 800, 100]
    table = table_of([0] * 6, {"d": words}, length=[length_band(count) for count in words])
    bands = list(measure(table, by=["length"])["slices"]["length"])
    assert bands == ["0-49", "50-99", "100-199", "400-799", "800-1999", "2000+"]
