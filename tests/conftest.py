"""Tiny random models, and a pair, classifier and calibration made from them, shared by the tests."""

import logging
import os
import subprocess
import sys
from dataclasses import replace

import orjson
import pytest

from tests import tiny

# Tiny models gain nothing from threads, and threads that spin on a busy machine cost minutes.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """No test touches the user's cache of statistics. Downloaded models stay where they are."""
    from huggingface_hub import constants

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", constants.HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("user-cache")))
        patch.setenv("HAPDA_CACHE", str(tmp_path_factory.mktemp("statistics")))
        yield


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """Folders by name: `base` and `second` share a tokenizer, `other` has its own, `encoder` is a RoBERTa."""
    return tiny.save_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def trained(models, tmp_path_factory):
    """Settings with a pair, a classifier and a calibration that tell `tiny.human` from `tiny.machine`."""
    from hapda_cli.models.recipes import ClassifierRecipe, PairRecipe
    from hapda_cli.stages.calibrate import calibrate
    from hapda_cli.stages.combine import combine
    from hapda_cli.stages.settings import Settings
    from hapda_cli.stages.train_classifier import train_classifier
    from hapda_cli.stages.train_pairs import train_pairs

    folder = tmp_path_factory.mktemp("trained")
    settings = Settings(
        model=models["base"],
        sampling_model=models["second"],
        pair=folder / "pair",
        classifier=folder / "classifier",
        device="cpu",
        dtype="float32",
        cache=folder / "cache",
    )
    documents = tiny.labelled(60)
    quick = {
        "model": models["base"],
        "max_tokens": 64,
        "rank": 4,
        "validation_share": 0.1,
        "learning_rate": 1e-2,
    }
    train_pairs(documents, settings.pair, PairRecipe(**quick, steps=12, batch_size=4, top_layers=1), settings)
    recipe = ClassifierRecipe(**quick, encoder=models["encoder"], steps=60, batch_size=8, fusion_share=0.2)
    train_classifier(documents, settings.classifier, recipe, settings)
    combination = combine(tiny.labelled(40, first=1000), ["encoder", "preference", "binoculars"], settings)
    humans = [document for document in tiny.labelled(220, first=2000) if document.label == "human"]
    calibration = calibrate(humans, settings, ["default", "binoculars", "encoder"], combination=combination)
    calibration.save(folder / "calibration.json")
    return replace(settings, calibration=folder / "calibration.json")


@pytest.fixture
def settings(trained, tmp_path):
    """`trained`, with an empty cache."""
    return replace(trained, cache=tmp_path / "cache")


@pytest.fixture
def options(settings):
    """`settings` as command-line options."""
    chosen = ("model", "sampling_model", "pair", "classifier", "calibration", "device", "dtype", "cache")
    return [part for name in chosen for part in (f"--{name.replace('_', '-')}", str(getattr(settings, name)))]


def _with_rows(done):
    done.rows = [orjson.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return done


@pytest.fixture
def hapda(monkeypatch, capfd):
    """Run the command in this process, which spares importing torch again. `.rows` is its JSON Lines."""
    from hapda_cli.cli.app import main

    notes = logging.getLogger("hapda_cli")
    for setting in ("handlers", "propagate"):  # The command replaces them.
        monkeypatch.setattr(notes, setting, getattr(notes, setting))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hapda", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return _with_rows(subprocess.CompletedProcess(sys.argv, stopped.value.code, *capfd.readouterr()))

    return run


@pytest.fixture
def hapda_process():
    """Run the command as a process of its own. That costs seconds if it has to load a model."""

    def run(*arguments, stdin="", environment=None):
        command = [sys.executable, "-m", "hapda_cli", *map(str, arguments)]
        env = os.environ | (environment or {})
        return _with_rows(subprocess.run(command, input=stdin, capture_output=True, text=True, env=env))

    return run
