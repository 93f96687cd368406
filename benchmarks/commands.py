"""Time each command and the Python API, cold and warm: python benchmarks/commands.py CORPUS_FOLDER [PART...]

Cold is an empty cache with the models already downloaded. Warm is the same command again.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import orjson
from running import COST_TITLES, HAPDA, corpus_texts, measure, show_row, write_table
from synthetic import cached_table

from hapda_cli.documents import read_documents

_API = """
import sys, hapda_cli as hapda
for result in hapda.score(hapda.read_documents([sys.argv[1]])):
    assert result.verdict != "error"
"""
_WARM_RUNS = 3


class Bench:
    def __init__(self, corpus: Path, folder: Path, scale: float) -> None:
        self.corpus, self.folder, self._scale = corpus, folder, scale
        self.texts = corpus_texts(corpus, "eval/newest.jsonl.gz")

    def scaled(self, count: int) -> int:
        return max(1, round(count * self._scale))

    def time(self, name: str, what: str, command: Sequence[object], cold: bool = False) -> None:
        """A warm run that takes under two seconds is the best of three."""
        costs = [measure(*command, cache=self.folder / "cache")]
        while not cold and costs[0].seconds < 2 and len(costs) < _WARM_RUNS:
            costs.append(measure(*command, cache=self.folder / "cache"))
        show_row(name, what, "cold" if cold else "warm", *min(costs).cells())

    def hapda(self, words: str, what: str, *arguments: object, cold: bool = False) -> None:
        self.time(f"`hapda {words}`", what, [*HAPDA, *words.split(), *arguments], cold)

    def cold_and_warm(self, words: str, what: str, *arguments: object) -> None:
        self.hapda(words, what, *arguments, cold=True)
        self.hapda(words, what, *arguments)

    def api(self, what: str, path: Path, cold: bool = False) -> None:
        self.time("`hapda_cli.score`", what, [sys.executable, "-c", _API, path], cold)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def labelled(self, name: str, count: int) -> Path:
        documents = islice(read_documents([self.corpus / name], labelled=True), 2 * count)
        records = (orjson.dumps({"text": d.text, "label": d.label}).decode() for d in documents)
        return self.write("labelled.jsonl", "\n".join(records))


def start(bench: Bench) -> None:
    bench.time('`python -c "import torch"`', "", [sys.executable, "-c", "import torch"])
    bench.hapda("--help", "")
    bench.hapda("detectors", "")


def file(bench: Bench) -> None:
    what = f"one file of {len(bench.texts[0].split())} words"
    path = bench.write("first.txt", bench.texts[0])
    bench.cold_and_warm("score", what, path)
    bench.hapda("classify", what, path)
    bench.api(what, path)
    (bench.folder / "cache").rename(bench.folder / "used")
    bench.api(what, path, cold=True)
    (bench.folder / "cache").rename(bench.folder / "used again")
    bench.hapda("score --preset fast", what, path, cold=True)


def folder(bench: Bench) -> None:
    texts = corpus_texts(bench.corpus, "calibration/human.jsonl.gz")[: bench.scaled(200)]
    files = [bench.write(f"files/{at}.txt", text) for at, text in enumerate(texts)][-1].parent
    what = f"{len(texts)} files"
    bench.cold_and_warm("score", what, files)
    bench.hapda("score --html", what, bench.folder / "page.html", files)
    bench.hapda("classify --out", what, bench.folder / "sorted", files)
    bench.api(what, files)
    rate = ("--fpr", 0.05 if len(texts) >= 50 else 0.5)
    bench.hapda("calibrate", what, files, *rate, "--out", bench.folder / "calibration.json")


def long(bench: Bench) -> None:
    words = "\n\n".join(corpus_texts(bench.corpus, "calibration/human.jsonl.gz")).split(" ")
    path = bench.write("long.txt", " ".join(words[: bench.scaled(100_000)]))
    what = f"{bench.scaled(100_000):,} words"
    bench.cold_and_warm("score", what, path)
    bench.hapda("score --html", what, bench.folder / "page.html", path)
    bench.hapda("classify", what, path)
    bench.api(what, path)


def table(bench: Bench) -> None:
    rows = bench.scaled(20_000)
    path, what = (
        cached_table(bench.texts[: 2 + bench.scaled(20)], rows, bench.folder, "default"),
        f"{rows:,} rows",
    )
    bench.hapda("classify --out", what, bench.folder / "sorted", path)
    bench.hapda("score --detector default", what, path)
    for action in ("show", "verify", "compact"):
        bench.time(f"`hapda cache {action}`", what, [*HAPDA, "cache", action], cold=action == "compact")
    fresh = bench.texts[-bench.scaled(300) :]
    path = write_table(bench.folder / "fresh.jsonl", fresh)
    bench.cold_and_warm("classify --preset fast", f"{len(fresh)} rows", path)


def report(bench: Bench) -> None:
    pairs = 4 + bench.scaled(16)
    data = bench.labelled("eval/frontier.jsonl.gz", pairs)
    bench.cold_and_warm("report", f"{pairs} pairs", data, "--out", bench.folder / "report")
    bench.hapda("attack", f"{pairs} pairs", data, "--out", bench.folder / "attacked.jsonl", cold=True)
    prompts = write_table(bench.folder / "human.jsonl", bench.texts[:4])
    out = ("--out", bench.folder / "generated.jsonl")
    bench.hapda("generate --max-words 60", "4 texts", prompts, *out, cold=True)


def large_report(bench: Bench) -> None:
    path = cached_table(bench.texts[: 2 + bench.scaled(10)], bench.scaled(5000), bench.folder, "all")
    rows = [orjson.loads(line) for line in path.read_bytes().splitlines()]
    labelled = (orjson.dumps(row | {"label": ("human", "machine")[row["id"] % 2]}).decode() for row in rows)
    data, out = bench.write("labelled.jsonl", "\n".join(labelled)), bench.folder / "report"
    bench.hapda("report --detector all", f"{len(rows):,} rows", data, "--out", out)


def train(bench: Bench) -> None:
    data = bench.labelled("train/detectionai.jsonl.gz", 12)
    for words in ("train-pairs --pair-unpaired", "train-classifier"):
        options = ("--validation-share", 0.2, "--out", bench.folder / words)
        bench.hapda(f"{words} --steps 2", "12 pairs", data, *options, cold=True)


def main() -> None:
    parts = {part.__name__: part for part in (start, file, folder, long, table, report, large_report, train)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; default: all")
    parser.add_argument(
        "--scale", type=float, default=1, help="Make the larger inputs this share of their size."
    )
    arguments = parser.parse_args()
    chosen = [parts[name] for name in arguments.parts or parts]
    print(f"Load before starting: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores\n")
    show_row("Command", "Input", "Cache", *COST_TITLES, header=True)
    for part in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            part(Bench(arguments.corpus, Path(scratch), arguments.scale))


if __name__ == "__main__":
    main()
