"""The recipe for the shipped adapters, classifier and calibrations."""

from dataclasses import replace
from pathlib import Path

from hapda_cli.models.recipes import ClassifierRecipe, PairRecipe
from hapda_cli.records import Progress, no_progress
from hapda_cli.stages.calibrate import calibrate
from hapda_cli.stages.combine import combine
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.shipped_data import Parts, divide, for_classifier, for_combination, for_thresholds
from hapda_cli.stages.train_classifier import train_classifier
from hapda_cli.stages.train_pairs import train_pairs

PAIR = PairRecipe(steps=800, batch_size=4, max_tokens=128, validation_share=0.004)
CLASSIFIER = ClassifierRecipe(steps=3000, rank=32, validation_share=0.02, fusion_share=0.03)
SIGNALS = ("encoder", "curvature", "cross-curvature", "rare-tokens", "openness", "length")
CALIBRATED = (
    "default",
    "binoculars",
    "fast-detectgpt",
    "likelihood",
    "log-rank",
    "preference",
    "encoder",
    "dcbu",
)


def rebuild(corpus: Path, out: Path, settings: Settings, progress: Progress = no_progress) -> None:
    """Write to `out` what the package ships. Called again, it resumes."""
    parts = divide(corpus)
    train_pairs(parts.training, out / "pair", PAIR, settings, progress)
    train_classifier(for_classifier(parts), out / "classifier", CLASSIFIER, settings, progress)
    recalibrate(corpus, parts, out, settings, progress)


def recalibrate(corpus: Path, parts: Parts, out: Path, settings: Settings, progress: Progress) -> None:
    settings = replace(settings, pair=out / "pair", classifier=out / "classifier")
    combination = combine(for_combination(parts), SIGNALS, settings, progress)
    humans = for_thresholds(corpus)
    for name, detectors, fitted in (("default", CALIBRATED, combination), ("fast", ("encoder",), None)):
        calibration = calibrate(
            humans, settings, detectors, combination=fitted, group_column="familiarity", progress=progress
        )
        calibration.save(out / f"{name}.json")
