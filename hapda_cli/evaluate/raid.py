"""RAID's protocol: every row is judged by a threshold fitted on its own domain's unattacked human text."""

import numpy as np

from hapda_cli.errors import UsageError
from hapda_cli.evaluate.bootstrap import Bootstrap, Estimates
from hapda_cli.evaluate.metrics import RATES, Sample, thresholds
from hapda_cli.evaluate.slices import partition
from hapda_cli.evaluate.table import NO_VALUE, ScoreTable
from hapda_cli.records import Array


class DomainThresholds:
    """One detector's thresholds, fitted afresh in every resample."""

    def __init__(self, table: ScoreTable, detector: str, rows: Array, bootstrap: Bootstrap) -> None:
        self._table, self._scores, self._bootstrap = table, table.scores[detector], bootstrap
        self._clean = ~table.is_machine & (table.column("attack") == NO_VALUE)
        self._domain = np.zeros(len(self._scores), int)
        self._fitted: list[Estimates] = []
        for domain, in_domain in partition(table.column("domain"), rows).items():
            clean = in_domain[self._clean[in_domain]]
            if not len(clean):
                raise UsageError(
                    f"--per-domain-thresholds needs unattacked human text in every domain, "
                    f"and {detector} has a score for none in domain {domain}."
                )
            self._domain[in_domain] = len(self._fitted)
            sample = Sample(self._scores[clean], table.group[clean])
            self._fitted.append(bootstrap.estimate(thresholds(sample), len(clean)))

    def rates(self, rows: Array) -> Estimates:
        """The share above threshold among the machine rows, and among the unattacked human rows."""
        machines, clean = rows[self._table.is_machine[rows]], rows[self._clean[rows]]
        return {
            f"{metric}/{rate}": self._share_above(judged, str(rate))
            for metric, judged in (("tpr_at_fpr", machines), ("achieved_fpr", clean))
            for rate in RATES
        }

    def _share_above(self, rows: Array, rate: str) -> Array:
        by_domain = np.stack([fitted[rate] for fitted in self._fitted])
        scores, groups, domains = self._scores[rows, None], self._table.group[rows], self._domain[rows]
        shares = []
        for columns, weights in self._bootstrap.blocks(len(rows)):
            limits = by_domain[domains, columns]
            # A resample without a domain's human text has no threshold there, and leaves its rows out.
            counted = weights[groups] * ~np.isnan(limits)
            shares.append((counted * (scores > limits)).sum(0) / counted.sum(0))
        return np.concatenate(shares)
