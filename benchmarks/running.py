"""What the benchmarks of whole commands share: measuring a process, and making its input."""

import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import orjson

HAPDA = [sys.executable, "-m", "hapda_cli"]
# A process's peak memory starts from that of its parent, so a small one stands in between.
_MEASURER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def cells(self) -> list[str]:
        return [f"{self.seconds:,.2f}", f"{self.cpu_seconds:,.2f}", f"{self.megabytes:,.0f}"]


COST_TITLES = ["Wall, s", "CPU, s", "Peak, MB"]


def measure(*command: object, cache: Path | None = None) -> Cost:
    """Run a command to its end. One that fails ends the benchmark."""
    environment = os.environ | ({"HAPDA_CACHE": str(cache)} if cache else {})
    words = list(map(str, command))
    done = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURER, *words], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
    seconds, cpu_seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, cpu_seconds, peak / 1e6 * (1 if sys.platform == "darwin" else 1024))


def show_row(*cells: object, header: bool = False) -> None:
    print(f"| {' | '.join(map(str, cells))} |" + (f"\n|{'---|' * len(cells)}" if header else ""), flush=True)


def corpus_texts(corpus: Path, name: str) -> list[str]:
    """The texts of a corpus file, in a fixed shuffle."""
    from hapda_cli.documents import read_documents

    texts = [document.text for document in read_documents([corpus / name])]
    return Random(0).sample(texts, len(texts))


def write_table(path: Path, texts: Iterable[str]) -> Path:
    with path.open("wb") as stream:
        stream.writelines(orjson.dumps({"id": at, "text": text}) + b"\n" for at, text in enumerate(texts))
    return path
