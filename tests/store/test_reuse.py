"""A model runs only for what the cache lacks."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file, save_file

from hapda_cli.stages.score import score
from tests import tiny

TEXTS = [tiny.human(1), tiny.machine(1), tiny.human(2)]


def scores(settings, *detectors, texts=TEXTS):
    return [result.scores for result in score(texts, settings, detectors)]


def kinds(ran):
    counts = Counter(kind for kind, _ in ran)
    ran.clear()
    return counts


def test_a_new_detector_or_pair_or_text_runs_only_what_is_missing(settings, ran, tmp_path):
    settings = replace(settings, calibration=None)
    first = scores(settings, "likelihood")
    assert kinds(ran) == {"model": 3}
    assert scores(settings, "likelihood") == first
    scores(settings, "lrr", "entropy")
    assert not ran
    weighted = scores(settings, "likelihood+hapda")
    assert kinds(ran) == {"pair": 3}

    shutil.copytree(settings.pair, tmp_path / "pair")
    weights = tmp_path / "pair/mac/adapter_model.safetensors"
    save_file({name: 2 * value for name, value in load_file(weights).items()}, weights)
    assert scores(replace(settings, pair=tmp_path / "pair"), "likelihood+hapda") != weighted
    assert kinds(ran) == {"pair": 3}
    scores(settings, "likelihood", texts=[*TEXTS, tiny.human(3)])
    assert kinds(ran) == {"model": 1}


@pytest.mark.parametrize("no_cache", [False, True])
def test_duplicates_run_once_however_far_apart(settings, ran, no_cache):
    texts = [TEXTS[0], *[TEXTS[1]] * 600, TEXTS[0].replace(" ", "  ")]
    found = scores(replace(settings, no_cache=no_cache), "binoculars", texts=texts)
    assert kinds(ran) == {"cross": 2}
    assert found[0] == found[-1] != found[1]
    assert settings.cache.exists() != no_cache


def test_every_column_is_documented_and_none_holds_the_text(settings):
    scores(settings, "all")
    manual = (Path(__file__).parents[2] / "docs/cache.md").read_text()
    folders = {path.parent.name.partition("-")[0]: path for path in settings.cache.glob("v1/*/*.parquet")}
    assert set(folders) == {"model", "cross", "pair", "encoder"}
    for kind, path in folders.items():
        [line] = [line for line in manual.splitlines() if line.startswith(f"| `{kind}` |")]
        for field in pq.read_schema(path):
            if field.name != "digest":
                assert str(field.type.value_type) in ("float", "int32")
                assert f"`{field.name}`" in line


def test_cached_work_needs_neither_torch_nor_the_network(hapda, hapda_process, options, tmp_path):
    (tmp_path / "essay.txt").write_text(TEXTS[1])
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def refuse(event, arguments):\n"
        "    heavy = event == 'import' and arguments[0] in ('torch', 'transformers', 'pandas', 'sklearn')\n"
        "    if heavy or event in ('socket.connect', 'socket.getaddrinfo'):\n"
        "        os._exit(9)\n"
        "sys.addaudithook(refuse)\n"
    )
    arguments, guarded = ("score", tmp_path / "essay.txt", *options), {"PYTHONPATH": str(tmp_path)}
    assert hapda_process(*arguments, environment=guarded).returncode == 9
    first = hapda(*arguments)
    again = hapda_process(*arguments, environment=guarded)
    assert (again.returncode, again.stdout) == (0, first.stdout)
