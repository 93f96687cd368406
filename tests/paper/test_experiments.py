import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import davies_bouldin_score, roc_auc_score, silhouette_score
from sklearn.metrics.pairwise import rbf_kernel

from hapda_cli.errors import UsageError
from hapda_cli.evaluate.separation import separation
from hapda_cli.evaluate.table import ScoreTable
from hapda_cli.models.engine import Engine
from hapda_cli.stages.experiments.selection import select
from hapda_cli.stages.experiments.study import Selection, read_study
from hapda_cli.stages.score import score
from tests import tiny

STUDY = """
version = 1
title = "A <small> study"
defaults = { model = "BASE", pair = "first" }
[data]
train = { files = "pairs.jsonl", part = [0, 0.5], words = [20, 30] }
test = { files = "pairs.jsonl", part = [0.5, 1], per_cell = 6, words = [20, 30] }
long = { files = "pairs.jsonl", per_cell = 2, words = [100, 140] }
written = { from = "long", generate = { model = "CHAT", decoding = { top_k = 200 } } }
attacked = { from = "test", attack = { attacks = ["deepwordbug"], detector = "likelihood", budget = 8 } }
[pairs]
first = { data = "train", preset = "paper", model = "BASE", four_bit = false, steps = 2, learning_rate = 0.1 }
second = { like = "first", distinct_weight = 50 }
[experiments.main]
title = "Main"
data = "test"
detectors = ["likelihood", "lrr"]
columns.Plain = {}
columns.Weighted = { suffix = "+hapda" }
columns.Second = { suffix = "+hapda", pair = "second" }
columns.Other = { suffix = "+hapda-u", model = "OTHER", max_words = 10 }
columns.Written = { data = "written" }
[experiments.attacks]
title = "Attacks"
data = "attacked"
by = "attack"
detectors = "likelihood"
[experiments.apart]
title = "Separation"
data = "test"
separation = true
"""


def test_a_study_runs_whole_and_again_without_a_model(
    hapda, jsonl, models, writers, sampling, tmp_path, monkeypatch
):
    jsonl("pairs.jsonl", [{"human": tiny.human(n), "machine": tiny.machine(n)} for n in range(24)])
    study = (
        STUDY.replace("BASE", models["base"])
        .replace("OTHER", models["other"])
        .replace("CHAT", writers["chat"])
    )
    (tmp_path / "study.toml").write_text(study)
    out = tmp_path / "out"
    command = [
        "report",
        tmp_path / "study.toml",
        "--out",
        out,
        "--dtype",
        "float32",
        "--cache",
        sampling.cache,
    ]
    done = hapda(*command)
    assert done.returncode == 0, done.stderr
    first = (out / "report.json").read_text()
    experiments = json.loads(first)["experiments"]
    columns = experiments["main"]["columns"]

    rows = [json.loads(line) for line in next(out.glob("made/data/test-*.jsonl")).read_text().splitlines()]
    texts = [row[side] for side in ("human", "machine") for row in rows]
    expected = roc_auc_score([0] * 6 + [1] * 6, [r.score for r in score(texts, sampling, ["likelihood"])])
    weighted = columns["Weighted"]["detectors"]["likelihood+hapda"]
    assert columns["Plain"]["detectors"]["likelihood"]["auroc"] == pytest.approx(expected, abs=1e-5)
    assert weighted["versus_plain"]["auroc"] == pytest.approx(weighted["auroc"] - expected, abs=1e-5)
    assert len({columns[title]["signature"] for title in ("Weighted", "Second", "Other")}) == 3
    assert list(experiments["attacks"]["columns"]) == ["deepwordbug", "none"]
    page = (out / "report.html").read_text()
    assert "A &lt;small&gt; study" in page and page.count("<figure") == 3
    assert "Davies-Bouldin" in (out / "report.md").read_text()

    monkeypatch.delattr(Engine, "run")
    monkeypatch.delattr("hapda_cli.models.causal.CausalModel.load")
    assert hapda(*command).returncode == 0 and (out / "report.json").read_text() == first
    assert hapda(*command, "--only", "nothing").returncode == hapda(*command, "--sample", 3).returncode == 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("per_cell = 6", "per_cel = 6", "per_cel"),
        ("top_k = 200", "topk = 200", "topk"),
        ("steps = 2", "step = 2", "step"),
        ("steps = 2", 'steps = "many"', "steps"),
        ('pair = "second"', 'pair = "third"', "third is not among the pairs"),
        ('data = "attacked"', 'data = "lost"', "lost is not among the data sets"),
        ('from = "long"', 'from = "written"', "made from itself"),
        ('"lrr"', '"llr"', "llr is not among the detectors"),
        ("experiments.apart", 'experiments."../apart"', "pattern"),
        ('pair = "first" }', 'endpoint = "anywhere" }', "endpoint"),
        ("version = 1", "version = ", "line 2"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_runs(tmp_path, old, new, cause):
    (path := tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(UsageError, match=f"study.toml: .*{cause}"):
        read_study(path)


@pytest.mark.parametrize("name", ["laptop", "full"])
def test_the_papers_studies_are_valid(name):
    study = read_study(Path(__file__).parents[2] / f"benchmarks/paper/{name}.toml")
    assert {"white-box", "black-box", "lambda", "attacks", "separation"} <= study.experiments.keys()


def test_raids_rows_are_joined_into_pairs_and_split_by_human_text(jsonl):
    rows = [
        {"id": f"{n}{model}{attack}", "source_id": n, "model": model, "attack": attack, "domain": "books"}
        | {"generation": f"{tiny.human(99, 10)} {(tiny.human if model == 'human' else tiny.machine)(n)}"}
        for n in range(1, 21)
        for model in ("gpt4", "human", "mpt")
        for attack in ("none", "number")
    ]
    files, where = [jsonl("raid.jsonl", rows)], {"attack": "none", "generator": ["human", "gpt4"]}
    halves = [
        list(select(Selection(files="", where=where, part=part), files)) for part in ((0, 0.5), (0.5, 1))
    ]
    assert all(halves) and sorted(row["id"] for half in halves for row in half) == sorted(
        f"{n}gpt4none" for n in range(1, 21)
    )
    for row in halves[0]:
        assert row["prompt"].startswith(tiny.human(99, 10)) and row["human"] in tiny.human(
            int(row["id"][:-8])
        )
        assert len(row["human"].split()) == len(row["machine"].split())


def test_separation_matches_scikit_learn():
    labels = np.arange(70) >= 30
    values = np.random.default_rng(0).normal(labels, 1)
    rows, none = np.arange(70), np.zeros(70, bool)
    found, points = (
        separation(ScoreTable(labels, rows, rows, none, none, {"x": values}), "x"),
        values[:, None],
    )
    width = np.median([abs(a - b) for i, a in enumerate(values) for b in values[:i]])
    kernel = rbf_kernel(points, gamma=0.5 / width**2)
    expected = {
        "silhouette": silhouette_score(points, labels),
        "davies_bouldin": davies_bouldin_score(points, labels),
        "mmd": kernel[:30, :30].mean() + kernel[30:, 30:].mean() - 2 * kernel[:30, 30:].mean(),
    }
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, abs=1e-5)
        assert found["intervals"][name][0] < value < found["intervals"][name][1]
