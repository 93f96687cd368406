"""Train DCBU: an encoder, and then a network that fuses it with token probabilities."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from hapda_cli.detect.dcbu import dcbu, window_features
from hapda_cli.detect.evidence import Evidence
from hapda_cli.detect.registry import DETECTORS
from hapda_cli.documents import CANONICAL_VERSION
from hapda_cli.errors import UsageError
from hapda_cli.models import trained
from hapda_cli.models.hub import ModelRef, identify
from hapda_cli.models.recipes import ClassifierRecipe
from hapda_cli.records import Document, Example, Progress, no_progress
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.sampling import Augmenter, in_epochs
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.statistics import Statistics
from hapda_cli.stages.training_data import (
    TrainingText,
    describe,
    identity,
    split,
    split_for_validation,
    training_texts,
)

log = logging.getLogger(__name__)

_MOST_VALIDATION_TEXTS = 2000
_MOST_FUSION_TEXTS = 20_000


def train_classifier(
    documents: Iterable[Document],
    out: Path,
    recipe: ClassifierRecipe | None = None,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    unseen: Iterable[Document] | None = None,
    start: Path | None = None,
) -> dict[str, Any]:
    """Write the classifier to `out`, resuming where a run stopped, and return its record.

    `unseen` is labelled text from other sources, on which macro-F1 is also reported. `start` is a
    classifier to go on training, whose shape replaces the recipe's.
    """
    recipe, settings, out = recipe or ClassifierRecipe(), settings or Settings(), Path(out)
    earlier = trained.open_classifier(Path(start)) if start else None
    if earlier:
        rank, layers = earlier.recipe["rank"], earlier.recipe["layers"] + recipe.added_layers
        recipe = replace(recipe, encoder=earlier.encoder.name, rank=rank, layers=layers)
    if recipe.added_layers and not (earlier and earlier.recipe["layers"]):
        raise UsageError("--added-layers needs --from, with a classifier that left some layers out.")
    texts = training_texts(documents)
    tests = {"unseen": training_texts(unseen)} if unseen is not None else {}
    training, validation = split_for_validation(texts, recipe.validation_share, recipe.seed)
    tests["validation"] = validation = _at_most(validation, _MOST_VALIDATION_TEXTS)
    for_encoder, for_fusion = split(training, recipe.fusion_share, f"fusion {recipe.seed}")
    if any(len({text.label for text in part}) < 2 for part in (for_encoder, for_fusion)):
        for_encoder = for_fusion = training
    record = _first_stage(texts, for_encoder, validation, out, recipe, settings, progress, earlier)
    lineup = Lineup(replace(settings, classifier=out))
    statistics = Statistics(lineup, ("encoder", "dcbu-model"))
    if "macro_f1" not in record:
        _second_stage(statistics, _at_most(for_fusion, _MOST_FUSION_TEXTS), out, recipe.seed, progress)
    record["macro_f1"] = {name: _macro_f1(statistics, part, out, progress) for name, part in tests.items()}
    trained.write_record(out / trained.CLASSIFIER_RECORD, record)
    return record


def _at_most(texts: list[TrainingText], count: int) -> list[TrainingText]:
    return Random(0).sample(texts, min(count, len(texts)))


def _example(text: TrainingText) -> Example:
    return (
        Example(text.text, text.continued, len(text.text)) if text.label == "machine" else Example(text.text)
    )


def _first_stage(
    texts: list[TrainingText],
    training: list[TrainingText],
    validation: list[TrainingText],
    out: Path,
    recipe: ClassifierRecipe,
    settings: Settings,
    progress: Progress,
    earlier: trained.TrainedClassifier | None,
) -> dict[str, Any]:
    lineage, start = (earlier.fingerprint, earlier.folder) if earlier else ("", None)
    # The causal model plays no part here, so a wrong choice of it need not cost the encoder's training.
    path, run = out / trained.CLASSIFIER_RECORD, lineage + identity(texts, replace(recipe, model=""))
    encoder, model = identify(recipe.encoder), identify(recipe.model)
    if record := trained.finished_record(path, "train-classifier", run):
        if "macro_f1" in record and ModelRef(**record["model"]) != model:
            raise UsageError(f"{out} already holds a classifier with another --model: choose another --out.")
        log.info("The encoder in %s is already trained.", out)
        record |= {"model": asdict(model), "recipe": asdict(recipe)}
        trained.write_record(path, record)
        return record
    augmenter = Augmenter(training, recipe.max_tokens)

    def augmented(step: int) -> list[Example]:
        random = Random(f"{lineage}{recipe.seed} {step}")
        return augmenter.batch(random, recipe.batch_size, recipe.short_share)

    from hapda_cli.models.fitting import Course
    from hapda_cli.models.runtime import choose_runtime
    from hapda_cli.models.train_encoder import train_encoder

    course = Course(
        augmented
        if recipe.augment
        else in_epochs(list(map(_example, training)), recipe.batch_size, recipe.seed),
        list(map(_example, validation)),
        -(-len(training) // recipe.batch_size),
        run,
    )
    runtime = choose_runtime(settings.device, settings.dtype)
    record = {
        "identity": run,
        "encoder": asdict(encoder),
        "model": asdict(model),
        "recipe": asdict(recipe),
        "canonical_text": CANONICAL_VERSION,
        "data": describe(texts),
        "validation": train_encoder(encoder, course, recipe, runtime, out, progress, start),
        "continued_from": start
        and trained.read_record(start / trained.CLASSIFIER_RECORD, "train-classifier"),
    }
    trained.write_seen(out, (text.text for text in texts), trained.read_seen(start) if start else ())
    trained.write_record(path, record)
    (out / trained.CHECKPOINT).unlink()
    return record


def _measured(
    statistics: Statistics, texts: Sequence[TrainingText], progress: Progress
) -> Iterable[Evidence]:
    for done, evidence in enumerate(statistics.of_texts([text.text for text in texts]), 1):
        progress(done, len(texts), "features")
        assert evidence is not None  # Training texts are never empty.
        yield evidence


def _second_stage(
    statistics: Statistics, texts: list[TrainingText], out: Path, seed: int, progress: Progress
) -> None:
    from hapda_cli.models.train_fusion import train_fusion

    features = [
        window_features(e["encoder"], e["dcbu-model"]) for e in _measured(statistics, texts, progress)
    ]
    semantic, probabilistic = (np.concatenate(part) for part in zip(*features, strict=True))
    machine = np.repeat([text.label == "machine" for text in texts], [len(rows) for rows, _ in features])
    train_fusion(semantic, probabilistic, machine, seed, out / trained.DCBU_WEIGHTS)


def _macro_f1(
    statistics: Statistics, texts: list[TrainingText], out: Path, progress: Progress
) -> dict[str, float]:
    from sklearn.metrics import f1_score

    network = load_file(out / trained.DCBU_WEIGHTS)
    scores = np.array(
        [
            (DETECTORS["encoder"].score(e), dcbu(e["encoder"], e["dcbu-model"], network))
            for e in _measured(statistics, texts, progress)
        ]
    )
    machine = [text.label == "machine" for text in texts]
    return {
        name: float(f1_score(machine, scores[:, i] > 0, average="macro"))
        for i, name in enumerate(("encoder", "dcbu"))
    }
