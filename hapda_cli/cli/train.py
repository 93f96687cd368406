"""`hapda train-pairs` and `hapda train-classifier`. An option that is left out takes the preset's value."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option

from hapda_cli.cli.options import Data, column_options, run_options, with_options
from hapda_cli.cli.progress import showing_progress
from hapda_cli.errors import UsageError
from hapda_cli.models.recipes import CLASSIFIER_PRESETS, PAIR_PRESETS, Schedule
from hapda_cli.stages.settings import Settings

if TYPE_CHECKING:
    from hapda_cli.documents import Columns

log = logging.getLogger(__name__)

Recipe = TypeVar("Recipe", bound=Schedule)
Out = Annotated[Path, Option(metavar="DIR", help="Where to write. The same command resumes a stopped run.")]


def _schedule_options(
    learning_rate: Annotated[float | None, Option(min=0)] = None,
    batch_size: Annotated[int | None, Option(min=1)] = None,
    epochs: Annotated[float | None, Option(min=0.001)] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Train for this many batches, in place of epochs.")
    ] = None,
    patience: Annotated[
        int | None, Option(min=0, help="Stop after this many epochs with no gain; 0 never.")
    ] = None,
    validation_share: Annotated[float | None, Option(min=0.001, max=0.9)] = None,
    max_tokens: Annotated[int | None, Option(min=8)] = None,
    augment: Annotated[bool | None, Option(help="Balance sources; crop and mistype texts at random.")] = None,
    seed: int | None = None,
) -> dict[str, Any]:
    return dict(locals())


def _pair_options(
    model: Annotated[str | None, Option(help="The reference: a hub name or a folder.")] = None,
    four_bit: Annotated[bool | None, Option("--4bit/--no-4bit", help="Load the reference in 4 bits.")] = None,
    distinct_weight: Annotated[float | None, Option("--lambda", min=0, help="0 is the -D ablation.")] = None,
    beta: Annotated[float | None, Option(min=0, help="DPO's scale on the margins.")] = None,
    lm_weight: Annotated[float | None, Option(min=0, help="Each adapter's language-model loss.")] = None,
    rank: Annotated[int | None, Option(min=1)] = None,
    modules: Annotated[
        list[str] | None, Option("--module", help="Repeatable: a layer name to adapt.")
    ] = None,
    top_layers: Annotated[int | None, Option(min=0, help="Adapt only the last layers; 0 adapts all.")] = None,
    prompts: Annotated[bool | None, Option(help="Condition on each pair's prompt.")] = None,
    pair_unpaired: Annotated[
        bool | None, Option(help="Pair up labelled texts that have no counterpart.")
    ] = None,
) -> dict[str, Any]:
    return dict(locals()) | {"modules": tuple(modules) if modules else None}


def _classifier_options(
    encoder: Annotated[str | None, Option(help="A hub name or a folder.")] = None,
    model: Annotated[str | None, Option(help="The causal model behind the probabilistic feature.")] = None,
    rank: Annotated[
        int | None, Option(min=0, help="Of the LoRA adapter; 0 trains the whole encoder.")
    ] = None,
    layers: Annotated[
        int | None, Option(min=0, help="Keep only the encoder's first layers; 0 keeps all.")
    ] = None,
    token_loss: Annotated[float | None, Option(min=0, help="The weight of the loss on each token.")] = None,
    label_smoothing: Annotated[
        float | None, Option(min=0, max=0.5, help="Above 0, the logits level off.")
    ] = None,
    short_share: Annotated[
        float | None, Option(min=0, max=1, help="The share of batches cut to a few sentences.")
    ] = None,
    added_layers: Annotated[
        int | None,
        Option(min=0, help="With --from: put more of the encoder's layers on top, and train those."),
    ] = None,
) -> dict[str, Any]:
    return dict(locals())


def _recipe(presets: Mapping[str, Recipe], preset: str, options: dict[str, Any]) -> Recipe:
    if preset not in presets:
        raise UsageError(f"--preset is one of {', '.join(presets)}, not {preset}.")
    return replace(presets[preset], **{name: value for name, value in options.items() if value is not None})


@with_options(own=_pair_options, schedule=_schedule_options, settings=run_options, columns=column_options)
def train_pairs(
    data: Data,
    out: Out,
    own: dict[str, Any],
    schedule: dict[str, Any],
    settings: Settings,
    columns: Columns,
    preset: Annotated[str, Option(help="default or paper.")] = "default",
) -> None:
    """Train the human-leaning and the machine-leaning adapter."""
    from hapda_cli.documents import read_documents
    from hapda_cli.stages import train_pairs as stage

    recipe = _recipe(PAIR_PRESETS, preset, own | schedule)
    with showing_progress("steps") as progress:
        stage.train_pairs(read_documents(data, columns, labelled=True), out, recipe, settings, progress)
    log.info("Done. Use the adapters with --pair %s", out)


@with_options(
    own=_classifier_options, schedule=_schedule_options, settings=run_options, columns=column_options
)
def train_classifier(
    data: Data,
    out: Out,
    own: dict[str, Any],
    schedule: dict[str, Any],
    settings: Settings,
    columns: Columns,
    preset: Annotated[str, Option(help="default, multilingual or paper.")] = "default",
    unseen: Annotated[
        list[str] | None, Option(metavar="DATA", help="Other sources to report macro-F1 on.")
    ] = None,
    start: Annotated[
        Path | None, Option("--from", metavar="DIR", help="A classifier to go on training.")
    ] = None,
) -> None:
    """Train DCBU: an encoder, fused with token probabilities."""
    from hapda_cli.documents import read_documents
    from hapda_cli.stages import train_classifier as stage

    recipe = _recipe(CLASSIFIER_PRESETS, preset, own | schedule)
    if own["encoder"] and own["layers"] is None:
        recipe = replace(recipe, layers=0)
    if recipe.rank == 0 and schedule["learning_rate"] is None:
        recipe = replace(recipe, learning_rate=CLASSIFIER_PRESETS["paper"].learning_rate)
    documents = read_documents(data, columns, labelled=True)
    others = read_documents(unseen, columns, labelled=True) if unseen else None
    with showing_progress("steps") as progress:
        record = stage.train_classifier(documents, out, recipe, settings, progress, others, start)
    for name, scores in record["macro_f1"].items():
        log.info("Macro-F1 on %s text: encoder %.3f, dcbu %.3f", name, scores["encoder"], scores["dcbu"])
    log.info("Done. Use the classifier with --classifier %s", out)


@with_options(settings=run_options)
def rebuild(
    corpus: Annotated[Path, Argument(exists=True, file_okay=False, help="Laid out as the model card says.")],
    out: Out,
    settings: Settings,
) -> None:
    """Rebuild the shipped adapters, classifier and calibrations from a corpus."""
    from hapda_cli.stages import rebuild as stage

    with showing_progress("steps") as progress:
        stage.rebuild(corpus, out, settings, progress)
    log.info("Done. To ship them, put %s in place of hapda_cli/shipped.", out / "shipped")
