"""The shipped files on the real models, which are downloaded on the first run."""

import re
from pathlib import Path

import pytest

from hapda_cli.documents.judging import FEWEST_WORDS
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.settings import SHIPPED, Settings

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("preset", ["default", "fast"])
def test_each_shipped_calibration_matches_the_shipped_weights(preset):
    lineup = Lineup(Settings(preset=preset))
    assert lineup.why_uncalibrated(lineup.detectors(["default"])[0]) is None
    assert sum(sample.documents for sample in lineup.calibration.samples.values()) >= 1000


def test_the_shipped_files_stay_small():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 15e6


def test_the_example_is_flagged_and_a_second_run_loads_no_model(hapda, hapda_process, tmp_path):
    first = hapda("score", ROOT / "examples" / "essay.txt")
    (row,) = first.rows
    assert row["verdict"] == "machine"
    assert None not in row["scores"].values()
    nothing_downloaded = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert hapda_process("score", ROOT / "examples" / "essay.txt", environment=nothing_downloaded).rows == [
        row
    ]


def test_the_documented_python_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)[1])
    verdict, reason = capsys.readouterr().out.splitlines()
    assert " machine " in verdict
    assert "50" in reason


def test_every_exported_name_exists():
    import hapda_cli

    assert all(getattr(hapda_cli, name).__name__ == name for name in hapda_cli.__all__)


@pytest.mark.parametrize("preset", ["default", "fast"])
def test_every_shipped_group_covers_the_shortest_text_that_is_judged(preset):
    groups = Lineup(Settings(preset=preset)).calibration.human_scores("default", 0.01)
    assert max(group.fewest_words for group in groups.values()) <= FEWEST_WORDS
