"""The recipe for the shipped adapters, classifier and calibrations."""

from dataclasses import replace
from pathlib import Path

from hapda_cli.models.recipes import ClassifierRecipe, PairRecipe
from hapda_cli.records import Progress, no_progress
from hapda_cli.stages.calibrate import calibrate
from hapda_cli.stages.combine import combine
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.shipped_data import GROUP_COLUMN, Parts, divide, for_classifier, for_thresholds
from hapda_cli.stages.train_classifier import train_classifier
from hapda_cli.stages.train_pairs import train_pairs

PAIR = PairRecipe(steps=800, batch_size=4, max_tokens=128, validation_share=0.004)
CLASSIFIER = ClassifierRecipe(steps=3000, rank=32, validation_share=0.02, fusion_share=0.03)
# Short crops and unsmoothed labels leave room above the highest human scores, which passages need.
DEEPENED = replace(
    CLASSIFIER, steps=1900, learning_rate=4e-4, added_layers=4, short_share=0.8, label_smoothing=0.0
)
SIGNALS = (
    "encoder-body",
    "encoder-by-length",
    "curvature",
    "cross-curvature",
    "rare-tokens",
    "openness",
    "length",
)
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
    """Write what the package ships to the folder `shipped` in `out`. Called again, it resumes."""
    parts, shallow, shipped = divide(corpus), out / "shallow", out / "shipped"
    train_pairs(parts.training, shipped / "pair", PAIR, settings, progress)
    texts = for_classifier(parts)
    train_classifier(texts, shallow, CLASSIFIER, settings, progress)
    train_classifier(texts, shipped / "classifier", DEEPENED, settings, progress, start=shallow)
    recalibrate(parts, shipped, settings, progress)


def recalibrate(parts: Parts, out: Path, settings: Settings, progress: Progress) -> None:
    settings = replace(settings, pair=out / "pair", classifier=out / "classifier")
    combination = combine(parts.combination, SIGNALS, settings, progress)
    humans = for_thresholds(parts)
    for name, detectors, fitted in (("default", CALIBRATED, combination), ("fast", ("encoder",), None)):
        calibration = calibrate(
            humans, settings, detectors, combination=fitted, group_column=GROUP_COLUMN, progress=progress
        )
        calibration.save(out / f"{name}.json")
