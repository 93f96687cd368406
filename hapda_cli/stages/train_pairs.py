"""Train the human-leaning and the machine-leaning adapter."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Any

from hapda_cli.documents import CANONICAL_VERSION
from hapda_cli.errors import InputError
from hapda_cli.models import trained
from hapda_cli.models.hub import identify
from hapda_cli.models.recipes import PairRecipe
from hapda_cli.records import Document, Pair, Progress, no_progress
from hapda_cli.stages.sampling import Augmenter, in_epochs
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.training_data import (
    TrainingText,
    describe,
    identity,
    split_for_validation,
    training_texts,
)

_MOST_VALIDATION_PAIRS = 1024


def pairs_of(texts: Sequence[TrainingText], pair_unpaired: bool, seed: int) -> list[Pair]:
    """Each machine text with its counterpart or, if it has none, with the next human text in a shuffle."""
    humans = [text.text for text in texts if text.label == "human"] if pair_unpaired else []
    spare = cycle(Random(seed).sample(humans, len(humans)))
    return [
        Pair(text.counterpart or next(spare), text.text, text.prompt)
        for text in texts
        if text.label == "machine" and (text.counterpart or humans)
    ]


def train_pairs(
    documents: Iterable[Document],
    out: Path,
    recipe: PairRecipe | None = None,
    settings: Settings | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Write the adapters to `out`, resuming from its checkpoint if there is one, and return their record."""
    recipe, settings, out = recipe or PairRecipe(), settings or Settings(), Path(out)
    texts = training_texts(documents)
    run = identity(texts, recipe)
    if finished := trained.finished_record(out / trained.PAIR_RECORD, "train-pairs", run):
        return finished
    training, validation = split_for_validation(texts, recipe.validation_share, recipe.seed)
    pairs, held_out = (pairs_of(part, recipe.pair_unpaired, recipe.seed) for part in (training, validation))
    if not pairs or not held_out:
        advice = (
            "add texts, or raise --validation-share"
            if recipe.pair_unpaired
            else "give pairs, or --pair-unpaired"
        )
        raise InputError(
            f"There are {len(pairs)} pairs to train on and {len(held_out)} to validate on: {advice}."
        )
    reference = identify(recipe.model)
    augmenter = Augmenter(training, recipe.max_tokens, recipe.pair_unpaired)

    def augmented(step: int) -> list[Pair]:
        random = Random(f"{recipe.seed} {step}")
        return [augmenter.pair(random) for _ in range(recipe.batch_size)]

    from hapda_cli.models.fitting import Course
    from hapda_cli.models.runtime import choose_runtime
    from hapda_cli.models.train_pair import train_pair

    course = Course(
        augmented if recipe.augment else in_epochs(pairs, recipe.batch_size, recipe.seed),
        Random(recipe.seed).sample(held_out, min(len(held_out), _MOST_VALIDATION_PAIRS)),
        -(-len(pairs) // recipe.batch_size),
        run,
    )
    runtime = choose_runtime(settings.device, settings.dtype, recipe.four_bit)
    record = {
        "identity": run,
        "reference": asdict(reference),
        "recipe": asdict(recipe),
        "canonical_text": CANONICAL_VERSION,
        "data": describe(texts),
        "validation": train_pair(reference, course, recipe, runtime, out, progress),
    }
    trained.write_seen(out, (text.text for text in texts))
    trained.write_record(out / trained.PAIR_RECORD, record)
    (out / trained.CHECKPOINT).unlink()
    return record
