"""After any fault, the same command continues and gives what an undisturbed run gives."""

import signal

import pytest

from hapda_cli.store import upkeep
from hapda_cli.store.cache import Cache
from tests.faults.jobs import COMMANDS


def rerun(jobs, command, folder, model=None):
    run = jobs.start(command, folder, model)
    assert run.wait() == 0, run.stderr.read_text()
    jobs.check(command, folder)
    return run.stderr.read_text()


def assert_one_error(run, cause):
    assert run.wait() == 3
    told = run.stderr.read_text()
    assert "Traceback" not in told
    assert cause in told.rpartition("Error: ")[2]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)], ids=["ctrl-c", "kill"]
)
def test_a_stopped_run_continues(jobs, command, how, status, tmp_path):
    trains = command.startswith("train")
    saved = "out/checkpoint.safetensors" if trains else "cache/v1/*/*.parquet"
    run = jobs.start(command, tmp_path).until(lambda: any(tmp_path.glob(saved)))
    assert run.stop(how) == status
    assert "Traceback" not in run.stderr.read_text()
    assert not any(tmp_path.glob("out/*/*.jsonl"))
    told = rerun(jobs, command, tmp_path)
    if trains:
        assert "Resuming at step" in told
    else:
        [held] = upkeep.holdings(Cache(tmp_path / "cache"))
        assert held.rows == len(jobs.table.read_text().splitlines())


@pytest.mark.parametrize(
    ("command", "largest_file"),
    [("score", 60_000), ("classify", 8000), ("train-pairs", 4000), ("train-classifier", 4000)],
)
def test_a_full_disk_is_one_error_and_no_loss(jobs, command, largest_file, tmp_path):
    assert_one_error(jobs.start(command, tmp_path, largest_file=largest_file), str(tmp_path))
    assert not any(tmp_path.rglob("*.part"))
    rerun(jobs, command, tmp_path)


@pytest.mark.parametrize(
    ("command", "broken"), list(zip(COMMANDS, ["model.safetensors", "tokenizer.json"] * 2, strict=True))
)
def test_a_broken_download_is_completed(jobs, hub, command, broken, tmp_path):
    hub.broken = broken
    assert_one_error(jobs.start(command, tmp_path, f"local/{command}"), "could not be downloaded")
    hub.broken = None
    rerun(jobs, command, tmp_path, f"local/{command}")


def test_what_a_killed_classify_was_writing_is_cleared_away(jobs, tmp_path):
    run = jobs.start("classify", tmp_path).until(lambda: any(tmp_path.glob("out/*/.*.part")))
    assert run.stop(signal.SIGKILL) == -9
    assert any(tmp_path.glob("out/*/.*.part"))
    rerun(jobs, "classify", tmp_path)
