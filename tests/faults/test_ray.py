"""A real local Ray, which keeps to the loopback address."""

import socket
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest

from tests.faults.processes import PATIENCE_SECONDS, Run, wait_until

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="needs the ray extra")


def titles(driver):
    """The command line of each process that the driver started."""
    found = {}
    for child in psutil.Process(driver.pid).children(recursive=True):
        with suppress(psutil.Error):
            found[child] = " ".join(child.cmdline())
    return found


def busy_workers(driver):
    return [child for child, title in titles(driver).items() if "MapBatches(Worker)).submit" in title]


def test_two_workers_of_which_one_is_killed_give_the_single_process_results(jobs, tmp_path):
    command = [sys.executable, "-m", "hapda_cli", *jobs.arguments("classify", tmp_path)]
    with (tmp_path / "stdout").open("wb") as results:
        driver = subprocess.Popen(
            [*command, "--ray", "local", "--workers", "2"], stdout=results, stderr=subprocess.PIPE
        )
    try:
        wait_until(lambda: driver.poll() is not None or len(busy_workers(driver)) == 2, pause=0.1)
        assert driver.poll() is None, driver.stderr.read()
        assert not any("dashboard.py" in title for title in titles(driver).values())
        busy_workers(driver)[0].kill()
        told = driver.communicate(timeout=PATIENCE_SECONDS)[1].decode()
    finally:
        driver.kill()
    assert driver.returncode == 0, told
    jobs.check("classify", tmp_path)
    assert "Ray: A worker died" in told


def test_a_cluster_that_is_not_there_is_one_sentence(jobs, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        run = Run([*jobs.arguments("score", tmp_path), "--ray", address], tmp_path)
        assert run.wait() == 3
    [line] = run.stderr.read_text().splitlines()
    assert f"Ray at {address} cannot be reached" in line


def test_workers_without_ray_are_wrong_usage(hapda):
    done = hapda("score", "-", "--workers", "2")
    assert (done.returncode, "--ray" in done.stderr) == (2, True)
