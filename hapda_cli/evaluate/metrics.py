"""Metrics of scores and of decisions, for many weightings of the rows at once. Machine is positive."""

import math
from typing import NamedTuple

import numpy as np

from hapda_cli.evaluate.bootstrap import Estimates, Statistic, row_weights
from hapda_cli.records import Array

RATES = (0.01, 0.05)


class Sample(NamedTuple):
    """The values of one label's rows, and the group of each."""

    values: Array
    groups: Array

    def descending(self) -> "Sample":
        order = np.argsort(-self.values, kind="stable")
        return Sample(self.values[order], self.groups[order])

    def count_above(self, values: Array, or_equal: bool = False) -> Array:
        """How many of a descending sample's values exceed each of `values`."""
        return np.searchsorted(-self.values, -values, "right" if or_equal else "left")


def ranking(human: Sample, machine: Sample, rates: tuple[float, ...], precision: bool) -> Statistic:
    """AUROC, the true and the achieved false-positive rate at each of `rates`, and average precision."""
    human, machine = human.descending(), machine.descending()
    humans_above = human.count_above(machine.values)
    humans_level = human.count_above(machine.values, or_equal=True)
    machines_level = machine.count_above(machine.values, or_equal=True)
    tied = not np.array_equal(humans_above, humans_level)

    def statistic(weights: Array) -> Estimates:
        machine_weights = row_weights(weights, machine.groups)
        false = running_total(row_weights(weights, human.groups))
        false_at_machines = false[humans_level]
        misordered = _column_dot(machine_weights, false_at_machines)
        if tied:
            misordered = (misordered + _column_dot(machine_weights, false[humans_above])) / 2
        humans, machines = false[-1], machine_weights.sum(0)
        found = {"auroc": 1 - misordered / (humans * machines)}
        if not rates and not precision:
            return found

        true = running_total(machine_weights)
        every = np.arange(weights.shape[1])
        for rate in rates:
            threshold = _threshold(human, false, rate)
            caught = true[machine.count_above(threshold), every] / machines
            found[f"tpr_at_fpr/{rate}"] = np.where(humans > 0, caught, np.nan)
            found[f"achieved_fpr/{rate}"] = false[human.count_above(threshold), every] / humans
        if precision:
            hits = true[machines_level]
            precisions = hits / np.maximum(hits + false_at_machines, 1)
            found["average_precision"] = _column_dot(machine_weights, precisions) / machines
        return found

    return statistic


def thresholds(human: Sample) -> Statistic:
    """For each rate, the lowest score that no more than that share of human rows exceed."""
    human = human.descending()

    def statistic(weights: Array) -> Estimates:
        false = running_total(row_weights(weights, human.groups))
        return {str(rate): np.where(false[-1] > 0, _threshold(human, false, rate), np.nan) for rate in RATES}

    return statistic


def decisions(human: Sample, machine: Sample, distinct_human: Sample) -> Statistic:
    """Metrics of flags, which are booleans."""

    def statistic(weights: Array) -> Estimates:
        def totals(sample: Sample) -> tuple[Array, Array]:
            counted = weights[sample.groups]
            wide = np.result_type(weights, np.int32)
            return counted[sample.values].sum(0, wide), counted.sum(0, wide)

        (false, humans), (true, machines) = totals(human), totals(machine)
        wrong, cleared = false + machines - true, humans - false
        macro_f1 = true / (2 * true + wrong) + cleared / (2 * cleared + wrong)
        return {
            "fpr": np.divide(*totals(distinct_human)),
            "tpr": true / machines,
            "macro_f1": np.where(humans * machines > 0, macro_f1, np.nan),
        }

    return statistic


def roc(human: Array, machine: Array, rates: Array) -> Array:
    """The best true-positive rate within each false-positive rate."""
    cuts = np.append(np.sort(human)[::-1], -np.inf)[_allowed(rates, len(human)).astype(int)]
    return 1 - np.searchsorted(np.sort(machine), cuts, "right") / len(machine)


def running_total(weights: Array) -> Array:
    """Row i of the result is the sum of the first i rows."""
    total = np.concatenate([np.zeros((1, weights.shape[1]), weights.dtype), weights])
    if total.shape[1] == 1:
        return total.cumsum(0)
    # Adding whole rows, within blocks and then across them, is about 20 times faster than cumsum(0).
    block = math.isqrt(len(total))
    for offset in range(1, block):
        rows = total[offset::block]
        rows += total[offset - 1 :: block][: len(rows)]
    for start in range(block, len(total), block):
        total[start : start + block] += total[start - 1]
    return total


def _allowed(rate: "float | Array", humans: "int | Array") -> Array:
    # The nudge keeps 0.07 * 100 from rounding down to 6.
    return np.floor(rate * np.asarray(humans, np.float64) + 1e-9)


def _threshold(human: Sample, false: Array, rate: float) -> Array:
    """The score of the first human row that would take the flagged weight past `rate`."""
    allowed = _allowed(rate, false[-1]).astype(false.dtype)
    # Only the top rows can hold it, so the comparison stops where the lightest resample has passed.
    top = 64
    while top < len(false) and (false[top] <= allowed).any():
        top *= 2
    return human.values[np.minimum((false[1 : top + 1] <= allowed).sum(0), len(human.values) - 1)]


def _column_dot(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)
