"""Kill score, classify and both trainers at random moments, and rerun them: python benchmarks/kills.py"""

import argparse
import os
import signal
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from random import Random

from running import show_row

sys.path.insert(0, str(Path(__file__).parents[1]))

from hapda_cli.store import upkeep
from hapda_cli.store.cache import Cache
from tests import tiny
from tests.faults.jobs import COMMANDS, Jobs


def torment(jobs: Jobs, command: str, kills: int, random: Random) -> int:
    """Rerun the command until it gets through, over and over, and return how many results were checked."""
    start = time.perf_counter()
    jobs.expected(command)
    seconds = time.perf_counter() - start
    for finished in count(1):
        folder = jobs.folder / f"{command}-{finished}"
        while True:
            run = jobs.start(command, folder)
            if kills and run.wait(random.uniform(0, 0.8 * seconds)) is None:
                run.stop(signal.SIGKILL)
            if run.wait() != -signal.SIGKILL:
                break
            kills -= 1
        assert run.wait() == 0, run.stderr.read_text()
        jobs.check(command, folder)
        cache = Cache(folder / "cache")
        assert not upkeep.verify(cache)[1]
        assert rows(cache) == rows(Cache(jobs.expected(command) / "cache"))
        if not kills:
            break
    return finished


def rows(cache: Cache) -> dict[str, int]:
    return {held.folder: held.rows for held in upkeep.holdings(cache)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    random = Random(arguments.seed)
    show_row("Command", "Kills", "Finished runs, each equal to an undisturbed one", header=True)
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(Path(folder), tiny.save_models(Path(folder, "models")), pairs=160, steps=12)
        for place, command in enumerate(COMMANDS):
            kills = len(range(place, arguments.kills, len(COMMANDS)))
            show_row(f"`{command}`", kills, torment(jobs, command, kills, random))


if __name__ == "__main__":
    main()
