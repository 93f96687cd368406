"""`hapda report` on hapda's own detectors."""

import json

import pytest
from sklearn.metrics import roc_auc_score

from tests import tiny
from tests.report.data import write_pairs


@pytest.fixture
def report(hapda, options, tmp_path):
    def report(*arguments):
        done = hapda("report", *arguments, *options, "--out", tmp_path / "out")
        assert done.returncode == 0, done.stderr
        return json.loads((tmp_path / "out" / "report.json").read_text())

    return report


def test_figures_agree_with_hapda_score(report, hapda, options, tmp_path):
    short = {"id": "short", "human": tiny.human(0, 12), "machine": tiny.machine(0, 12)}
    # One human text that gets flagged, in two spellings of the same canonical text.
    twins = [{"id": f"twin{len(gap)}", "human": tiny.machine(9).replace(" ", gap), "machine": tiny.machine(8)}
             for gap in (" ", "  ")]  # fmt: skip
    data = write_pairs(tmp_path / "pairs.jsonl", range(5000, 5015), short, *twins)
    figures = report(data, "--detector", "all", "--fpr", 0.05)
    rows = hapda("score", data, *options, "--detector", "all", "--fpr", 0.05).rows
    assert list(figures["detectors"]) == list(rows[0]["scores"])
    for name, detector in figures["detectors"].items():
        scored = [
            (r["id"].endswith("machine"), r["scores"][name]) for r in rows if r["scores"][name] is not None
        ]
        assert detector["auroc"] == pytest.approx(roc_auc_score(*zip(*scored, strict=True)), abs=1e-6)

    flagged = [row["id"] for row in rows if row["verdict"] in ("machine", "mixed")]
    default = figures["detectors"]["default"]
    assert (figures["counts"]["undecided"], default["scored"]) == (2, 36)
    assert {"twin1/human", "twin2/human"} <= set(flagged)
    assert default["calibrated"]["human_flagged"] == sum(name.endswith("human") for name in flagged) - 1
    assert default["calibrated"]["human_judged"] == 16
    assert default["calibrated"]["tpr"] == pytest.approx(
        sum(n.endswith("machine") for n in flagged) / 18, abs=1e-6
    )
    assert figures["detectors"]["binoculars"]["calibrated"]["human_judged"] == 16
    assert figures["detectors"]["rank"]["calibrated"] is None
    assert figures["detectors"]["entropy+hapda"]["versus_plain"]["detector"] == "entropy"


def test_texts_from_training_and_calibration_are_reported_by_file(report, tmp_path):
    seeds = {"trained": range(10), "calibrated": range(2000, 2003), "new": range(5000, 5002)}
    figures = report(*(write_pairs(tmp_path / f"{name}.jsonl", seeds[name]) for name in seeds))
    assert figures["counts"]["seen_in_calibration"] == 3
    assert 10 <= figures["counts"]["seen_in_training"] <= 20
    assert sum("flatters" in warning for warning in figures["warnings"]) == 2
    sizes = {name: section["counts"]["human"] for name, section in figures["slices"]["file"].items()}
    assert sizes == {"calibrated.jsonl": 3, "new.jsonl": 2, "trained.jsonl": 10}


def test_a_cut_gives_the_figures_of_texts_written_that_short(report, tmp_path):
    seeds = range(5000, 5012)
    sides = {"human": tiny.human, "machine": tiny.machine}
    shortened = [
        {side: " ".join(write(seed).split()[:20]) for side, write in sides.items()} for seed in seeds
    ]
    by_hand = report(write_pairs(tmp_path / "short.jsonl", (), *shortened), "--detector", "likelihood")
    figures = report(
        write_pairs(tmp_path / "whole.jsonl", seeds), "--detector", "likelihood", "--max-words", "500,20"
    )
    aurocs = {
        words: cut["detectors"]["likelihood"]["auroc"]
        for words, cut in figures["slices"]["max_words"].items()
    }
    assert aurocs == {
        "20": by_hand["detectors"]["likelihood"]["auroc"],
        "500": figures["detectors"]["likelihood"]["auroc"],
    }
    assert aurocs["20"] != aurocs["500"]


def test_an_imported_namesake_does_not_replace_a_detector(report, tmp_path):
    (tmp_path / "scores.csv").write_text("id,label,detector,score\n5000,human,rank,1\n5000,machine,rank,0\n")
    data = write_pairs(tmp_path / "pairs.jsonl", range(5000, 5003))
    figures = report(data, "--detector", "rank", "--scores", tmp_path / "scores.csv", "--max-words", 30)
    detectors = figures["detectors"]
    assert list(figures["slices"]["max_words"]["30"]["detectors"]) == ["rank"]
    assert {name: detector["scored"] for name, detector in detectors.items()} == {
        "rank": 6,
        "imported:rank": 2,
    }


def test_a_warm_cache_needs_no_torch_and_gives_the_same_report(report, hapda_process, options, tmp_path):
    data = write_pairs(tmp_path / "pairs.jsonl", range(5000, 5003))
    cold = report(data)
    warm = hapda_process(
        "report", data, *options, "--out", tmp_path, environment={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = {line.rpartition("|")[2].strip() for line in warm.stderr.splitlines()}
    assert imported & {"numpy", "torch", "scipy", "sklearn"} == {"numpy"}
    assert json.loads((tmp_path / "report.json").read_text()) == cold
