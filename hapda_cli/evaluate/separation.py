"""How far apart the human and the machine values of one score lie: silhouette, Davies-Bouldin and MMD."""

import numpy as np

from hapda_cli.evaluate.bootstrap import Bootstrap, Estimates, row_weights
from hapda_cli.evaluate.measure import RESAMPLES, Figures, summarise
from hapda_cli.evaluate.table import ScoreTable
from hapda_cli.records import Array

# Every two rows are compared, so more than this are thinned at random.
_MOST_ROWS = 4000


@np.errstate(invalid="ignore", divide="ignore")
def separation(table: ScoreTable, name: str) -> Figures:
    """MMD is the biased estimate of its square, under a Gaussian kernel as wide as the median distance."""
    rows = np.random.default_rng(0).permutation(table.scored(name, table.rows))[:_MOST_ROWS]
    values, is_machine = table.scores[name][rows], table.is_machine[rows, None]
    distances = np.abs(values[:, None] - values)
    kernel = np.exp(-0.5 * (distances / np.median(distances[np.triu_indices(len(rows), 1)])) ** 2)

    def statistic(group_weights: Array) -> Estimates:
        weights = row_weights(group_weights, table.group[rows])
        counts = [weights * ~is_machine, weights * is_machine]
        shares = [side / side.sum(0) for side in counts]
        to_human, to_machine = (distances @ side for side in shares)
        size = np.where(is_machine, counts[1].sum(0), counts[0].sum(0))
        within = np.where(is_machine, to_machine, to_human) * size / (size - 1)
        between = np.where(is_machine, to_human, to_machine)
        centres = [values @ side for side in shares]
        spread = sum(
            (np.abs(values[:, None] - c) * side).sum(0) for c, side in zip(centres, shares, strict=True)
        )
        gap = shares[1] - shares[0]
        return {
            "silhouette": (weights * (between - within) / np.maximum(between, within)).sum(0)
            / weights.sum(0),
            "davies_bouldin": spread / np.abs(centres[1] - centres[0]),
            "mmd": (gap * (kernel @ gap)).sum(0),
        }

    return summarise(Bootstrap(int(table.group.max()) + 1, RESAMPLES).estimate(statistic, len(rows)))
