import json

import pytest

from tests import tiny


@pytest.fixture
def corpus(tmp_path):
    texts = [tiny.human(1, 100), tiny.machine(2, 100), "Too short.", tiny.human(3, 100)]
    lines = [json.dumps({"id": number, "text": text}) + "\n" for number, text in enumerate(texts)]
    (tmp_path / "in.jsonl").write_text("".join(lines))
    return tmp_path / "in.jsonl", lines


def test_it_splits_predicts_and_reports_in_one_run(hapda, options, corpus, tmp_path):
    path, lines = corpus
    done = hapda("classify", path, "--out", tmp_path / "out", "--predictions", tmp_path / "p.jsonl", *options)
    assert done.returncode == 0
    assert [row["verdict"] for row in done.rows] == ["not-flagged", "machine", "undecided", "not-flagged"]
    assert (tmp_path / "out/kept/in.jsonl").read_text() == lines[0] + lines[3]
    assert (tmp_path / "out/flagged/in.jsonl").read_text() == lines[1]
    predictions = map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines())
    assert [prediction["label"] for prediction in predictions] == [0, 1, 0, 0]
    assert "4 read, 2 kept" in done.stderr


def test_as_a_filter_it_prints_only_records(hapda, options, corpus):
    path, lines = corpus
    path.write_text("".join(lines) + "{broken\n")
    done = hapda("classify", path, "--kept", "-", *options)
    assert done.stdout == lines[0] + lines[2] + lines[3]
    assert "line 5" in done.stderr
    assert done.returncode == 3


def test_the_gate(hapda, options, corpus):
    path, lines = corpus
    assert hapda("classify", path, "--fail-on-flag", *options).returncode == 1
    path.write_text(lines[0] + lines[2])
    assert hapda("classify", path, "--fail-on-flag", *options).returncode == 0
    uncalibrated = hapda("classify", path, "--fail-on-flag", "--detector", "entropy", *options)
    assert uncalibrated.returncode == 2
    assert "could never trip" in uncalibrated.stderr


def test_without_a_calibration_only_scores_can_be_written(hapda, options, corpus, tmp_path):
    command = ("classify", corpus[0], "--detector", "entropy", *options)
    assert hapda(*command, "--kept", tmp_path / "kept.jsonl").returncode == 2
    assert hapda(*command, "--predictions", tmp_path / "p.json").returncode == 0
    assert len({row["score"] for row in json.loads((tmp_path / "p.json").read_text())}) == 4
