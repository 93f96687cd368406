import numpy as np
import pytest
from sklearn import metrics as reference

from hapda_cli.evaluate import metrics
from hapda_cli.evaluate.bootstrap import Bootstrap, interval
from hapda_cli.evaluate.metrics import RATES, Sample


def draw(seed, decimals):
    random = np.random.default_rng(seed)
    size = random.integers(60, 900)
    is_machine = random.random(size) < random.uniform(0.2, 0.8)
    scores = (random.normal(size=size) + is_machine).round(decimals)
    return is_machine, scores, random.integers(size // 3, size=size), Bootstrap(size // 3, 4)


def weightings(bootstrap, groups):
    return [np.ones(len(groups)), *bootstrap.weights[groups].T.astype(float)]


@pytest.mark.parametrize("decimals", [0, 1, 9])
@pytest.mark.parametrize("seed", range(5))
def test_ranking_matches_sklearn_in_every_resample(seed, decimals):
    is_machine, scores, groups, bootstrap = draw(seed, decimals)
    human, machine = (Sample(scores[side], groups[side]) for side in (~is_machine, is_machine))
    found = bootstrap.estimate(metrics.ranking(human, machine, RATES, precision=True), len(scores))
    for column, weights in enumerate(weightings(bootstrap, groups)):
        expected = {
            "auroc": reference.roc_auc_score(is_machine, scores, sample_weight=weights),
            "average_precision": reference.average_precision_score(is_machine, scores, sample_weight=weights),
        }
        fpr, tpr, _ = reference.roc_curve(is_machine, scores, sample_weight=weights, drop_intermediate=False)
        for rate in RATES:
            within = fpr <= rate + 1e-12
            expected |= {f"tpr_at_fpr/{rate}": tpr[within].max(), f"achieved_fpr/{rate}": fpr[within].max()}
        assert {name: values[column] for name, values in found.items()} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_decisions_match_sklearn_in_every_resample(seed):
    is_machine, scores, groups, bootstrap = draw(seed, 9)
    flagged = scores > 1
    human, machine = (Sample(flagged[side], groups[side]) for side in (~is_machine, is_machine))
    found = bootstrap.estimate(metrics.decisions(human, machine, human), len(scores))
    for column, weights in enumerate(weightings(bootstrap, groups)):
        rates = reference.confusion_matrix(is_machine, flagged, sample_weight=weights, normalize="true")
        f1 = reference.f1_score(is_machine, flagged, average="macro", sample_weight=weights)
        expected = {"fpr": rates[0, 1], "tpr": rates[1, 1], "macro_f1": f1}
        assert {name: values[column] for name, values in found.items()} == pytest.approx(expected)


def test_threshold_lies_past_the_first_rows_when_there_are_many_humans():
    scores, groups = np.arange(10_000.0), np.arange(10_000)
    found = Bootstrap(10_000, 0).estimate(metrics.thresholds(Sample(scores, groups)), len(scores))
    assert (found["0.01"][0], found["0.05"][0]) == (9899, 9499)


def test_curve_matches_sklearn():
    is_machine, scores, _, _ = draw(0, 1)
    rates = np.array([0.001, 0.03, 0.2, 0.7, 1])
    fpr, tpr, _ = reference.roc_curve(is_machine, scores, drop_intermediate=False)
    expected = [tpr[fpr <= rate].max() for rate in rates]
    assert metrics.roc(scores[~is_machine], scores[is_machine], rates) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [0, 1, 2, 8, 15, 16, 101])
def test_running_total_matches_cumsum(rows):
    weights = np.random.default_rng(rows).integers(4, size=(rows, 3)).astype(np.float32)
    assert np.array_equal(metrics.running_total(weights), np.vstack([np.zeros(3), weights.cumsum(0)]))


def test_blocks_of_resamples_change_nothing():
    bootstrap = Bootstrap(20, 30)

    def first_row(weights):
        return {"weight": weights[0]}

    assert len(list(bootstrap.blocks(10**9))) > 2
    assert bootstrap.estimate(first_row, 10**9)["weight"].tolist() == [1, *bootstrap.weights[0]]


def test_interval_leaves_out_the_point_and_undefined_resamples():
    assert interval(np.array([-99, np.nan, *range(1000)])) == (25, 974)
    assert interval(np.array([0.5, np.nan])) is None
