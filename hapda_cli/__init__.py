"""Tell whether text was written by a language model. The names below are the Python API."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that the command starts quickly.
_HOMES = {
    "Calibration": "detect.calibration",
    "ClassifierRecipe": "models.recipes",
    "Columns": "documents",
    "Document": "records",
    "HapdaError": "errors",
    "Outputs": "stages.classify",
    "PairRecipe": "models.recipes",
    "ReportPlan": "stages.report",
    "Result": "records",
    "Scorer": "stages.score",
    "Settings": "stages.settings",
    "calibrate": "stages.calibrate",
    "classify": "stages.classify",
    "combine": "stages.combine",
    "read_documents": "documents",
    "report": "stages.report",
    "score": "stages.score",
    "train_classifier": "stages.train_classifier",
    "train_pairs": "stages.train_pairs",
    "write_report": "stages.report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
