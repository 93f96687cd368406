"""Time and memory at ten times the documents: python benchmarks/scale.py CORPUS_FOLDER [PART...]"""

import argparse
import os
import tempfile
from dataclasses import astuple
from itertools import islice
from pathlib import Path

from running import COST_TITLES, HAPDA, Cost, corpus_texts, measure, show_row, write_table
from synthetic import cached_table

# Long enough to get a verdict, and short enough for a million to fit on a disk.
_SHORT_WORDS = 60
_ORIGINALS = 40


def classify(name: str, table: Path, documents: int, cache: Path, *options: str) -> Cost:
    with table.open("rb") as whole, table.with_name("head.jsonl").open("wb") as head:
        head.writelines(islice(whole, documents))
    cost = measure(*HAPDA, "classify", head.name, "--out", table.with_name("out"), *options, cache=cache)
    show_row(name, f"{documents:,}", *cost.cells(), f"{documents / cost.cpu_seconds:,.0f}")
    return cost


def compare(small: Cost, large: Cost) -> None:
    show_row(
        "ratio", "10x", *(f"{b / a:.2f}x" for a, b in zip(astuple(small), astuple(large), strict=True)), ""
    )


def uncached(corpus: Path, folder: Path, documents: int = 2000) -> None:
    table = write_table(folder / "table.jsonl", corpus_texts(corpus, "calibration/human.jsonl.gz"))
    sizes = (documents // 10, documents)
    compare(*(classify("uncached, fast", table, n, folder / f"cache-{n}", "--preset", "fast") for n in sizes))


def default(corpus: Path, folder: Path, documents: int = 30_000) -> None:
    texts = corpus_texts(corpus, "eval/newest.jsonl.gz")[:_ORIGINALS]
    table = cached_table(texts, documents, folder, "default")
    compare(*(classify("cached, default", table, n, folder / "cache") for n in (documents // 10, documents)))


def million(corpus: Path, folder: Path, documents: int = 1_000_000) -> None:
    """One model pass for each text, which keeps the cache to about a gigabyte."""
    texts = corpus_texts(corpus, "eval/newest.jsonl.gz")[:_ORIGINALS]
    short = [" ".join(text.split()[:_SHORT_WORDS]) for text in texts]
    table = cached_table(short, documents, folder, "binoculars")
    options = (folder / "cache", "--detector", "binoculars")
    classify("cached, short", table, 1, *options)
    compare(*(classify("cached, short", table, n, *options) for n in (documents // 10, documents)))
    for index in (folder / "cache").glob("v*/.index-*"):
        index.unlink()
    classify("the same, index lost", table, 1, *options)


def main() -> None:
    parts = {part.__name__: part for part in (uncached, default, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; default: all")
    arguments = parser.parse_args()
    chosen = [parts[name] for name in arguments.parts or parts]
    print(f"Load before starting: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores\n")
    show_row("`hapda classify`", "Documents", *COST_TITLES, "Documents a CPU second", header=True)
    for part in chosen:
        with tempfile.TemporaryDirectory() as folder:
            part(arguments.corpus, Path(folder))


if __name__ == "__main__":
    main()
