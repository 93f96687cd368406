import shutil
from pathlib import Path

import pytest

from hapda_cli.errors import ModelError
from hapda_cli.models.hub import identify
from tests import tiny


def test_a_model_is_known_by_its_contents(models, tmp_path):
    copy = shutil.copytree(models["base"], tmp_path / "copy")
    assert identify(str(copy)) == identify(models["base"])
    shutil.copy(Path(models["second"]) / "model.safetensors", copy)
    assert identify(str(copy)) != identify(models["base"])


def test_pickled_weights_are_refused(models, tmp_path):
    shutil.copy(Path(models["base"]) / "config.json", tmp_path)
    (tmp_path / "pytorch_model.bin").write_bytes(b"")
    with pytest.raises(ModelError, match="does not open pickled"):
        identify(str(tmp_path))


def test_a_model_that_cannot_be_fetched_gives_one_sentence(hapda_process, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    done = hapda_process(
        "score", "-", "--detector", "lrr", "--model", "some/model", stdin=tiny.human(1), environment=offline
    )
    assert done.returncode == 3
    (line,) = done.stderr.splitlines()
    assert "some/model is not on this machine and could not be downloaded" in line


def test_a_missing_folder_is_named():
    with pytest.raises(ModelError, match=r"no folder.* named \./no/such/model"):
        identify("./no/such/model")
