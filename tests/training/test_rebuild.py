from dataclasses import replace

import orjson
import pytest

from hapda_cli.detect.calibration import Calibration
from hapda_cli.models.trained import read_seen
from hapda_cli.records import short_digest
from hapda_cli.stages import rebuild
from hapda_cli.stages.score import score
from hapda_cli.stages.shipped_data import divide, for_classifier, for_thresholds
from tests import tiny


@pytest.fixture
def corpus(tmp_path):
    seeds = iter(range(10_000))

    def singles(source, label, count):
        return [
            {
                "id": f"{source}/{seed}/0/0",
                "text": getattr(tiny, label)(seed),
                "label": label,
                "source": source,
            }
            for _, seed in zip(range(count), seeds, strict=False)
        ]

    def pairs(source, count):
        return [
            {
                "id": f"{source}-{seed}",
                "human": tiny.human(seed),
                "machine": tiny.machine(seed),
                "source": source,
            }
            for _, seed in zip(range(count), seeds, strict=False)
        ]

    folders = {
        "train": pairs("outfox", 115) + pairs("shijaku", 5),
        "train-unpaired": singles("gum", "human", 90) + singles("expertqa", "machine", 20),
        "calibration": singles("gum", "human", 85) + singles("plos", "human", 100),
    }
    for name, rows in folders.items():
        (tmp_path / "corpus" / name).mkdir(parents=True)
        (tmp_path / "corpus" / name / "texts.jsonl").write_bytes(b"\n".join(map(orjson.dumps, rows)))
    return tmp_path / "corpus"


def test_each_text_has_one_use_but_for_students_and_learners_have_none(corpus):
    parts = divide(corpus)
    uses = for_classifier(parts), parts.combination, for_thresholds(parts)
    training, combination, thresholds = ({document.id for document in use} for use in uses)
    assert not combination & (training | thresholds)
    assert {name.partition("-")[0] for name in training & thresholds} == {"outfox"}
    assert not any(name.startswith("shijaku") for name in training | combination | thresholds)
    assert sum(name.startswith("gum") for name in combination | thresholds) == 175


def test_a_rebuild_makes_files_that_give_verdicts(corpus, models, settings, tmp_path, monkeypatch):
    quick = {"model": models["base"], "max_tokens": 64, "rank": 4, "batch_size": 8, "learning_rate": 1e-2}
    encoder = quick | {"encoder": models["encoder"], "layers": 2, "steps": 40}
    monkeypatch.setattr(rebuild, "PAIR", replace(rebuild.PAIR, **quick, steps=2, top_layers=1))
    monkeypatch.setattr(rebuild, "CLASSIFIER", replace(rebuild.CLASSIFIER, **encoder))
    monkeypatch.setattr(rebuild, "DEEPENED", replace(rebuild.DEEPENED, **encoder, added_layers=1))
    rebuild.rebuild(corpus, tmp_path, settings)
    shipped = tmp_path / "shipped"
    assert short_digest(tiny.human(0)) in read_seen(shipped / "classifier")
    for name in ("default.json", "fast.json"):
        assert set(Calibration.load(shipped / name).samples) == {"seen", "students", "unseen"}
        own = replace(
            settings, pair=shipped / "pair", classifier=shipped / "classifier", calibration=shipped / name
        )
        results = score([tiny.human(20_000, 100), tiny.machine(20_000, 100)], own, ["default"])
        assert [result.verdict for result in results] == ["not-flagged", "machine"]
