"""Fitting a combination of signals to labelled text."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from hapda_cli.detect.combination import Combination
from hapda_cli.errors import InputError
from hapda_cli.records import Array

HUMAN, BASE = "human", "base"
# The base-model expert reads plain vocabulary as truncated sampling, so its errors fall on learners.
_BASE_DISCOUNT = 0.5
_FOLDS = 5
_STRENGTHS = (0.01, 0.1, 1.0)
_FEWEST_GROUPS = 2 * _FOLDS


def fit_combination(
    signals: list[str], values: Array, kinds: Array, groups: Array
) -> tuple[Combination, float]:
    """The combination and its cross-validated AUROC. `kinds` is HUMAN, or a text's expert."""
    for kind in {HUMAN, *kinds} if (kinds != HUMAN).any() else {"machine"}:
        if (count := len(set(groups[kinds == kind]))) < _FEWEST_GROUPS:
            raise InputError(f"A combination needs {_FEWEST_GROUPS} unrelated {kind} texts, not {count}.")
    folds = list(StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=0).split(values, kinds, groups))

    def cross_validated(strength: float) -> float:
        scores = np.zeros(len(values))
        for fitted, tested in folds:
            scores[tested] = _fit(signals, values[fitted], kinds[fitted], strength).combine(values[tested])
        return float(roc_auc_score(kinds != HUMAN, scores))

    auroc, strength = max((cross_validated(strength), strength) for strength in _STRENGTHS)
    return _fit(signals, values, kinds, strength), auroc


def _fit(signals: list[str], values: Array, kinds: Array, strength: float) -> Combination:
    centre, scale = values.mean(0), np.maximum(values.std(0), 1e-12)
    experts = {}
    machine_kinds = sorted(set(kinds) - {HUMAN})
    for kind in machine_kinds:
        rows = (kinds == kind) | (kinds == HUMAN)
        model = LogisticRegression(C=strength, class_weight="balanced", max_iter=1000)
        model.fit((values[rows] - centre) / scale, kinds[rows] == kind)
        weights = model.coef_[0] / scale
        # A kind that is rare among the machine texts gets less of the false-positive rate.
        share = np.sum(kinds == kind) / np.sum(kinds != HUMAN) * (_BASE_DISCOUNT if kind == BASE else 1)
        prior = np.log(len(machine_kinds) * share)
        experts[str(kind)] = [float(model.intercept_[0] - weights @ centre + prior), *weights.tolist()]
    return Combination(signals, experts)
