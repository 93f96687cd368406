from dataclasses import replace
from random import Random

import orjson
import pytest
import torch
from safetensors.numpy import load_file

from hapda_cli.errors import InputError, ModelError, UsageError
from hapda_cli.models.fitting import Course, Trainer
from hapda_cli.models.recipes import CLASSIFIER_PRESETS, ClassifierRecipe, PairRecipe
from hapda_cli.models.trained import open_pair
from hapda_cli.records import Document, no_progress
from hapda_cli.stages.sampling import Augmenter, in_epochs
from hapda_cli.stages.score import score
from hapda_cli.stages.train_classifier import train_classifier
from hapda_cli.stages.train_pairs import train_pairs
from hapda_cli.stages.training_data import count_sources, split, training_texts
from tests import tiny

QUICK = {"steps": 8, "batch_size": 4, "max_tokens": 32, "validation_share": 0.2}


def stop_at_step_five(done, total, status):
    if done == 5:
        raise KeyboardInterrupt


@pytest.mark.parametrize("kind", ["pair", "classifier"])
def test_a_resumed_run_gives_the_weights_of_a_whole_one(kind, models, settings, tmp_path, caplog):
    train, recipe, weights = {
        "pair": (train_pairs, PairRecipe(**QUICK, model=models["base"]), "mac"),
        "classifier": (
            train_classifier,
            ClassifierRecipe(**QUICK, model=models["base"], encoder=models["encoder"]),
            "encoder",
        ),
    }[kind]
    documents, whole, resumed = tiny.labelled(10), tmp_path / "whole", tmp_path / "resumed"
    train(documents, whole, recipe, settings)
    with pytest.raises(KeyboardInterrupt):
        train(documents, resumed, recipe, settings, stop_at_step_five)
    with pytest.raises(UsageError, match="other data or settings"):
        train(documents, resumed, replace(recipe, seed=1), settings)
    steps = []
    train(documents, resumed, recipe, settings, lambda done, total, status: steps.append(done))
    assert steps[0] == 5
    file = f"{weights}/adapter_model.safetensors"
    assert (resumed / file).read_bytes() == (whole / file).read_bytes()
    with pytest.raises(UsageError, match="already holds"):
        train(documents, whole, replace(recipe, seed=1), settings)


class Drifting:
    """Training raises the weight by 1 a step, and validation prefers 2."""

    def __init__(self, most_examples=99):
        self.parameters, self.most_examples = {"w": torch.nn.Parameter(torch.zeros(1))}, most_examples

    def loss(self, examples):
        if len(examples) > self.most_examples:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return -self.parameters["w"].sum()

    def validate(self, batches):
        return {"loss": abs(self.parameters["w"].item() - 2)}


@pytest.mark.parametrize("most_examples", [99, 1])
def test_early_stopping_keeps_the_best_weights_even_when_memory_runs_out(tmp_path, most_examples):
    task = Drifting(most_examples)
    schedule = PairRecipe(learning_rate=1, epochs=10, patience=2, decay=False, weight_decay=0)
    history = Trainer(task, Course(lambda step: [0] * 4, [0], 1, "run"), schedule, tmp_path, 4).fit(
        no_progress
    )
    assert [entry["step"] for entry in history] == [1, 2, 3, 4]
    assert task.parameters["w"].item() == pytest.approx(2)


def test_the_papers_classifier_trains_the_whole_encoder(models, settings, tmp_path):
    options = QUICK | {
        "steps": 40,
        "learning_rate": 3e-3,
        "model": models["base"],
        "encoder": models["encoder"],
    }
    recipe = replace(CLASSIFIER_PRESETS["paper"], **options)
    record = train_classifier(
        tiny.labelled(20), tmp_path / "full", recipe, settings, unseen=tiny.labelled(5, first=50)
    )
    assert record["macro_f1"] == {name: {"encoder": 1, "dcbu": 1} for name in ("unseen", "validation")}
    assert "body.embeddings.word_embeddings.weight" in load_file(tmp_path / "full" / "encoder.safetensors")
    own = replace(settings, classifier=tmp_path / "full", calibration=None)
    human, machine = score([tiny.human(99, 600), tiny.machine(99, 600)], own, ["dcbu"])
    assert human.score < 0 < machine.score


def test_the_commands_train_from_a_file_and_record_how(hapda, models, tmp_path):
    data = tmp_path / "pairs.jsonl"
    data.write_bytes(
        b"\n".join(orjson.dumps({"human": tiny.human(i), "machine": tiny.machine(i)}) for i in range(20))
    )
    common = [
        data,
        "--model",
        models["base"],
        "--steps",
        2,
        "--batch-size",
        2,
        "--max-tokens",
        32,
        "--dtype",
        "float32",
    ]
    done = hapda(
        "train-pairs", *common, "--out", tmp_path / "pair", "--preset", "paper", "--no-4bit", "--lambda", 0
    )
    assert done.returncode == 0, done.stderr
    recipe = orjson.loads((tmp_path / "pair" / "pair.json").read_bytes())["recipe"]
    assert (recipe["distinct_weight"], recipe["modules"], recipe["learning_rate"]) == (
        0,
        ["q_proj", "v_proj"],
        5e-5,
    )
    done = hapda(
        "train-classifier", *common, "--out", tmp_path / "classifier", "--encoder", models["encoder"]
    )
    assert "Macro-F1 on validation text" in done.stderr


def test_a_folder_from_a_newer_release_or_of_another_kind_is_refused(trained, tmp_path):
    with pytest.raises(ModelError, match=r"has no pair\.json"):
        open_pair(trained.classifier)
    (tmp_path / "pair.json").write_text('{"version": 2}')
    with pytest.raises(ModelError, match="needs a newer hapda"):
        open_pair(tmp_path)


def test_unpaired_text_is_paired_only_on_request(models, settings, tmp_path):
    unpaired = [replace(document, group=None, fields={}) for document in tiny.labelled(20)]
    recipe = PairRecipe(**QUICK, model=models["base"], pair_unpaired=False)
    with pytest.raises(InputError, match="--pair-unpaired"):
        train_pairs(unpaired, tmp_path, recipe, settings)
    assert train_pairs(unpaired, tmp_path, replace(recipe, pair_unpaired=True), settings)["validation"]


def test_no_human_text_has_counterparts_on_both_sides_of_a_split():
    second = [
        Document(f"b{seed}", tiny.machine(seed + 100), "made-up", "machine", str(seed)) for seed in range(20)
    ]
    kept, held = split(training_texts(tiny.labelled(20) + second), 0.25, "salt")
    assert (len(kept), len(held)) == (45, 15)
    assert not {text.group for text in kept} & {text.group for text in held}


def test_an_epoch_holds_each_item_once():
    batch_at = in_epochs(range(10), 4, seed=0)
    first, second = ([item for step in steps for item in batch_at(step)] for steps in (range(3), range(3, 6)))
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


def test_augmented_examples_keep_their_labels_and_drop_a_continued_opening():
    opening = tiny.human(0, 10)
    documents = [replace(document, text=f"{opening} {document.text}") for document in tiny.labelled(10)]
    augmenter, spliced = Augmenter(training_texts(documents), 100), 0
    human_words, machine_words = set(tiny.human(1, 500).split()), set(tiny.machine(1, 500).split())
    for seed in range(100):
        for example in augmenter.examples(Random(seed)):
            inside = example.text[example.machine_start : example.machine_end]
            outside = example.text[: example.machine_start] + example.text[example.machine_end :]
            assert not {word for word in inside.split() if len(word) > 5} & human_words
            assert not {word for word in outside.split() if len(word) > 5} & machine_words
            spliced += bool(inside and outside)
    assert spliced > 10


def test_counterparts_are_found_in_any_order_and_share_a_group():
    again = [
        replace(d, group=f"again {d.group}", fields={}, text=d.text + "!" * (d.label == "machine"))
        for d in tiny.labelled(10)
    ]
    texts = training_texts((tiny.labelled(10) + again)[::-1])
    groups = {text.text: text.group for text in texts if text.label == "human"}
    assert [groups[text.counterpart] == text.group for text in texts if text.label == "machine"] == [
        True
    ] * 20


def test_a_source_that_could_name_a_person_is_not_recorded():
    assert count_sources(["forum"] * 20 + ["an essay's author"]) == {"forum": 20, "other": 1}


def test_training_goes_on_from_an_earlier_classifier(models, settings, tmp_path):
    recipe = ClassifierRecipe(**QUICK, model=models["base"], learning_rate=1e-9)
    record = train_classifier(
        tiny.labelled(20), tmp_path / "next", recipe, settings, start=settings.classifier
    )
    assert record["macro_f1"]["validation"]["encoder"] == 1
    assert record["continued_from"]["encoder"] == record["encoder"]


def test_added_layers_train_on_top_of_frozen_ones(models, settings, tmp_path):
    recipe = ClassifierRecipe(**QUICK, model=models["base"], encoder=models["encoder"], layers=2)
    documents, shallow, deep = tiny.labelled(10), tmp_path / "shallow", tmp_path / "deep"
    train_classifier(documents, shallow, recipe, settings)
    deeper = replace(recipe, added_layers=1)
    with pytest.raises(KeyboardInterrupt):
        train_classifier(documents, deep, deeper, settings, stop_at_step_five, start=shallow)
    assert train_classifier(documents, deep, deeper, settings, start=shallow)["recipe"]["layers"] == 3
    before, after = (load_file(folder / "encoder/adapter_model.safetensors") for folder in (shallow, deep))
    changed = {name for name in after if name not in before or (before[name] != after[name]).any()}
    assert changed == {name for name in after if ".layer.0." not in name}
    assert all(after[name].any() for name in after if ".layer.2." in name)
    with pytest.raises(UsageError, match="needs --from"):
        train_classifier(documents, tmp_path / "alone", deeper, settings)
    with pytest.raises(UsageError, match="4 layers of an encoder with 3"):
        train_classifier(documents, tmp_path / "beyond", deeper, settings, start=deep)


@pytest.mark.parametrize(("short_share", "fewest", "most"), [(0, 0, 0), (0.5, 10, 30), (1, 40, 40)])
def test_a_share_of_the_batches_is_short(short_share, fewest, most):
    documents = [
        Document(f"{label}{seed}", write(seed, 200), "made-up", label)
        for label, write in (("human", tiny.human), ("machine", tiny.machine))
        for seed in range(5)
    ]
    augmenter = Augmenter(training_texts(documents), 256)
    batches = [augmenter.batch(Random(seed), 16, short_share) for seed in range(40)]
    short = sum(sum(len(example.text.split()) for example in batch) <= 16 * 80 for batch in batches)
    assert fewest <= short <= most
