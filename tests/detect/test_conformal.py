import itertools

import numpy as np
import pytest
from scipy.stats import norm

from hapda_cli.detect.calibration import Calibration, Sample
from hapda_cli.detect.combination import Combination
from hapda_cli.detect.conformal import HumanScores, Tail, texts_needed
from hapda_cli.detect.evidence import Evidence
from hapda_cli.detect.fitting import fit_combination
from hapda_cli.detect.judge import Judge, Subject
from hapda_cli.detect.passages import _SWITCH_COST, Sentences, Span, _viterbi
from hapda_cli.detect.recall import fresh_tokens
from hapda_cli.detect.registry import DETECTORS


def test_a_p_value_counts_ties_against_a_flag():
    human = HumanScores(np.full(4, 100), np.array([1.0, 2, 2, 3]), fpr=0.2)
    assert [human.p_value(score, 100) for score in (0, 2, 2.5, 3, 9)] == [1, 0.8, 0.4, 0.4, 0.2]
    assert (texts_needed(0.01), texts_needed(0.03), texts_needed(0.001)) == (99, 33, 999)


@pytest.mark.parametrize("fpr", [0.01, 0.05])
def test_the_rate_holds_at_each_length_though_short_texts_spread_more(fpr):
    random, flagged, lengths = np.random.default_rng(0), [], []
    for _ in range(40):
        words = random.integers(50, 450, 2500)
        scores = random.normal(size=2500) / np.sqrt(words)
        human = HumanScores(words[:1500], scores[:1500], fpr)
        flagged += [human.p_value(*unit) <= fpr for unit in zip(scores[1500:], words[1500:], strict=True)]
        lengths += list(words[1500:])
    for shortest in (50, 210, 370):
        band = (np.array(lengths) >= shortest) & (np.array(lengths) < shortest + 80)
        assert np.array(flagged)[band].mean() == pytest.approx(fpr, rel=0.3)


def test_the_tail_of_normal_scores_is_the_normal_tail():
    tail = Tail(norm.ppf(np.arange(1, 500) / 500, loc=3, scale=2))
    assert [tail.p_value(3 + 2 * z) for z in (3, 4)] == pytest.approx(norm.sf([3, 4]), rel=1e-6)


@pytest.mark.parametrize(("near", "as_high"), [(300, 0), (60, 40)])
def test_windows_are_compared_with_texts_of_their_length_or_else_the_nearest(near, as_high):
    words = np.repeat([200, 100, 50], [near, 40, 500])
    human = HumanScores(words, np.repeat([0.0, 2, 9], [near, 40, 500]), fpr=0.05)
    assert human.windows.p_value(1) == (as_high + 1) / (near + as_high + 1)


def judge_for(samples, fpr):
    samples = {
        group: Sample(len(s), {"encoder": [200] * len(s)}, {"encoder": list(s)})
        for group, s in samples.items()
    }
    return Judge(
        Calibration({}, ["en"], fpr, {}, {}, "encoder", None, "genre", samples, ""), DETECTORS["encoder"], fpr
    )


def subject(values, group=None):
    """One token and one word for each value, in sentences of ten."""
    text, ends = "w " * len(values), 2 * np.arange(1, len(values) + 1)
    evidence = Evidence({"encoder": {"end": ends, "evidence": values}})
    return Subject(
        Span(0, len(text), len(values)),
        evidence,
        lambda: Sentences(text, list(ends[9::10]), len(values)),
        group,
    )


@pytest.mark.parametrize("words", [600, 2000, 10_000])
def test_more_passages_do_not_mean_more_false_flags(words):
    random = np.random.default_rng(0)
    judge = judge_for({"": random.normal(size=(1000, 200)).mean(1)}, 0.05)
    documents = [random.normal(size=words) for _ in range(200)]
    assert (
        np.mean([judge.examine(subject(values), values.mean()).p_value <= 0.05 for values in documents])
        <= 0.05
    )
    documents[0][200:500] += 1
    assert judge.examine(subject(documents[0]), 0).significant


def test_a_document_of_no_known_group_must_stand_out_from_every_group():
    judge = judge_for({"native": np.linspace(0, 1, 200), "learner": np.linspace(0, 3, 200)}, 0.01)
    flagged = {
        g: bool(judge.examine(subject(np.zeros(200), g), 2.0).significant)
        for g in ("native", "learner", None)
    }
    assert flagged == {"native": True, "learner": False, None: False}


def test_viterbi_finds_the_best_of_all_splits():
    def worth(states, gains):
        return gains @ states - _SWITCH_COST * np.count_nonzero(np.diff(states))

    for gains in np.random.default_rng(0).normal(scale=_SWITCH_COST, size=(30, 7)):
        best = max(worth(np.array(states), gains) for states in itertools.product([0, 1], repeat=7))
        assert worth(_viterbi(gains).astype(int), gains) == pytest.approx(best)


@pytest.mark.parametrize("text", [" ".join(["word"] * 2000), "\u5b57" * 2000], ids=["spaced", "unspaced"])
def test_text_without_full_stops_is_still_cut_into_windows(text):
    windows = Sentences(text, [len(text)], 2000).windows()
    assert (windows[0].start, windows[-1].end) == (0, len(text))
    assert all(150 <= window.words <= 250 for window in windows)


def test_a_combination_is_the_log_of_its_experts_mean_odds():
    combination = Combination(["a", "b"], {"first": [1, 2, 0], "second": [0, 0, -1]})
    assert combination.combine(np.array([0.5, 3])) == pytest.approx(np.log((np.exp(2) + np.exp(-3)) / 2))


def test_a_fitted_combination_catches_kinds_that_show_in_different_signals():
    random = np.random.default_rng(0)
    kinds = np.repeat(["human", "machine", "base"], 200)
    values = random.normal(size=(600, 2)) + np.repeat([[0, 0], [6, -6], [-6, 6]], 200, axis=0)
    combination, auroc = fit_combination(["a", "b"], values, kinds, np.arange(600))
    assert auroc > 0.99
    assert combination.combine(np.array([[6, -6], [-6, 6]])).min() > 0 > combination.combine(np.zeros(2))


def test_a_memorised_run_is_left_out_and_the_rest_is_kept():
    logprobs = np.full(200, -3.0)
    logprobs[80:120] = -0.05
    fresh = fresh_tokens(logprobs)
    assert not fresh[80:120].any()
    assert fresh[:70].all()
    assert fresh[130:].all()


@pytest.mark.parametrize(("logprob", "recalled"), [(-0.3, True), (-1.5, False)])
def test_text_known_by_heart_is_not_flagged(logprob, recalled):
    samples = {"": Sample(200, {"likelihood": [200] * 200}, {"likelihood": list(np.linspace(-4, -2, 200))})}
    calibration = Calibration({}, ["en"], 0.01, {}, {}, "likelihood", None, None, samples, "")
    evidence = Evidence({"proxy": {"end": np.arange(1, 201), "logprob": np.full(200, logprob)}})
    finding = Judge(calibration, DETECTORS["likelihood"], 0.01).examine(
        Subject(Span(0, 200, 200), evidence, None), logprob
    )
    assert (finding.recalled, bool(finding.significant)) == (recalled, not recalled)


def test_the_base_model_expert_gets_half_the_odds_of_another_kind():
    kinds = np.repeat(["human", "machine", "base"], 50)
    values = np.random.default_rng(0).normal(size=(150, 2)) + (kinds != "human")[:, None]
    values[100:] = values[50:100]
    experts = fit_combination(["a", "b"], values, kinds, np.arange(150))[0].experts
    assert np.subtract(experts["base"], experts["machine"]) == pytest.approx([np.log(0.5), 0, 0])
