import orjson
import pytest

from tests import tiny


def write(path, rows):
    path.write_bytes(b"\n".join(map(orjson.dumps, rows)))
    return path


@pytest.fixture
def humans(tmp_path):
    return write(
        tmp_path / "humans.jsonl",
        [{"text": tiny.human(i, 150), "genre": "ab"[i % 2]} for i in range(500, 545)],
    )


def test_human_text_alone_calibrates_any_detector_and_keeps_its_rate(hapda, options, humans, tmp_path):
    out = tmp_path / "new.json"
    assert (
        hapda(
            "calibrate", humans, "--out", out, "--detector", "preference", "--fpr", 0.05, *options
        ).returncode
        == 0
    )
    texts = write(tmp_path / "texts.jsonl", [{"text": tiny.machine(1, 150)}, {"text": tiny.machine(2, 60)}])
    flagged, short = hapda("score", texts, *options, "--calibration", out).rows
    assert (flagged["verdict"], flagged["p_value"]) == ("machine", 1 / 46)
    assert flagged["score"] == flagged["scores"]["preference"]
    assert short["verdict"] == "undecided"
    assert "shorter" in short["reason"]
    own = hapda("score", humans, *options, "--calibration", out).rows
    assert sum(row["verdict"] == "machine" for row in own) <= 2


def test_too_small_a_sample_or_group_is_refused(hapda, options, humans, tmp_path):
    done = hapda("calibrate", humans, "--out", tmp_path / "new.json", *options)
    assert done.returncode == 2
    assert "at least 99 usable human texts, and the calibration has 45" in done.stderr
    done = hapda(
        "calibrate", humans, "--out", tmp_path / "new.json", "--fpr", 0.03, "--group-by", "genre", *options
    )
    assert "at least 33 usable human texts with genre = a" in done.stderr
    assert not (tmp_path / "new.json").exists()


def test_a_combination_is_fitted_on_other_texts_than_set_its_threshold(hapda, options, tmp_path):
    data = write(
        tmp_path / "pairs.jsonl",
        [{"human": tiny.human(i), "machine": tiny.machine(i)} for i in range(600, 660)],
    )
    out = tmp_path / "new.json"
    done = hapda(
        "calibrate", data, "--out", out, "--signal", "preference", "--signal", "lrr", "--fpr", 0.1, *options
    )
    stored = orjson.loads(out.read_bytes())
    assert stored["combination"]["signals"] == ["preference", "lrr"]
    assert f"on {2 * (60 - stored['samples']['']['documents'])} texts" in done.stderr


def test_the_output_never_replaces_another_kind_of_file(hapda, options, humans):
    before = humans.read_bytes()
    assert hapda("calibrate", humans, "--out", humans, "--fpr", 0.1, *options).returncode == 2
    assert humans.read_bytes() == before


@pytest.mark.parametrize(
    ("stored", "cause"), [("[1]", "not a calibration"), ('{"version": 9}', "newer hapda")]
)
def test_a_file_that_is_no_calibration_is_named(hapda, options, humans, tmp_path, stored, cause):
    (tmp_path / "odd.json").write_text(stored)
    done = hapda("score", humans, *options, "--calibration", tmp_path / "odd.json")
    assert done.returncode == 3
    assert "odd.json" in done.stderr
    assert cause in done.stderr
