"""Holding a report to an earlier one."""

from pathlib import Path

import orjson

from hapda_cli.errors import UsageError
from hapda_cli.evaluate.measure import COMPARED, Figures, look_up

REPORT_VERSION = 1
_HIGHER_IS_BETTER = (
    *COMPARED,
    "mean_cell_auroc",
    "average_precision",
    "calibrated/tpr",
    "calibrated/macro_f1",
)
_DIRECTIONS = dict.fromkeys(_HIGHER_IS_BETTER, 1) | {"calibrated/fpr": -1}


def read_baseline(path: Path) -> Figures:
    try:
        baseline = orjson.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the baseline {path}: {error.strerror}.") from error
    except orjson.JSONDecodeError as error:
        raise UsageError(f"The baseline {path} is not JSON: {error}.") from error
    detectors = look_up(baseline, "detectors")
    if look_up(baseline, "version") != REPORT_VERSION or not isinstance(detectors, dict):
        raise UsageError(f"The baseline {path} is not a version {REPORT_VERSION} report.json.")
    recorded = [look_up(figures, metric) for figures in detectors.values() for metric in _DIRECTIONS]
    if {type(value) for value in recorded} - {type(None)} not in ({float}, {int}, {float, int}):
        raise UsageError(f"The baseline {path} has no figures to compare, or one that is not a number.")
    return baseline


def regressions(current: Figures, baseline: Figures, tolerance: float) -> list[Figures]:
    """Each overall figure that is worse than the baseline's by more than `tolerance`, or is gone."""
    found = []
    for detector, before in baseline["detectors"].items():
        for metric, direction in _DIRECTIONS.items():
            old, new = look_up(before, metric), look_up(current["detectors"].get(detector), metric)
            if old is not None and (new is None or round(direction * (old - new), 9) > tolerance):
                found.append({"detector": detector, "metric": metric, "baseline": old, "current": new})
    return found
