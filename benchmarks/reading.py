"""Measure the document layer on the corpus: python benchmarks/reading.py CORPUS_FOLDER"""

import argparse
import random
import re
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from hapda_cli.documents import canonicalise, read_documents, reason_not_to_judge

TWINS = str.maketrans("aecpyoxi", "\u0430\u0435\u0441\u0440\u0443\u043e\u0445\u0456")
CHANGES: dict[str, Callable[[str], str]] = {
    "homoglyphs": lambda text: text.translate(TWINS),
    "zero-width spaces": "\u200b".join,
    "extra spaces": lambda text: re.sub(" ", lambda _: random.choice(["  ", *" " * 4]), text),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "wrapped at 72, CRLF": lambda text: "\r\n".join(
        part for line in text.split("\n") for part in textwrap.wrap(line, 72, break_long_words=False) or [""]
    ),
}


def undecided(text: str) -> bool:
    return reason_not_to_judge(canonicalise(text), ["en"]) is not None


def show_share(name: str, outcomes: Iterable[bool]) -> None:
    counted = list(outcomes)
    print(f"{name}: {sum(counted):,} of {len(counted):,} ({sum(counted) / len(counted):.1%})")


def show_speed(name: str, path: Path) -> None:
    """The best of three runs, in CPU time: reading, normalising and deciding whether to judge."""
    runs = []
    for _ in range(3):
        start, sizes = time.process_time(), []
        for document in read_documents([path]):
            undecided(document.text)
            sizes.append(len(document.text.encode()))
        runs.append(time.process_time() - start)
    megabytes, seconds = sum(sizes) / 1e6, min(runs)
    print(f"{name}: {megabytes:.2f} MB in {seconds:.3f} s, {megabytes / seconds:.1f} MB/s", end="")
    print(f", {len(sizes) / seconds:,.0f} documents/s" if len(sizes) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    random.seed(0)
    calibration = corpus / "calibration/human.jsonl.gz"
    humans = [document.text for document in read_documents([calibration])]

    show_speed("calibration/human", calibration)
    with tempfile.TemporaryDirectory() as folder:
        for characters in (300_000, 3_000_000):
            path = Path(folder, "long.txt")
            path.write_text("\n\n".join(humans)[:characters], encoding="utf-8")
            show_speed(f"one file of {characters:,} characters", path)

    foreign = read_documents([corpus / "eval/multilingual.jsonl.gz"])
    show_share("undecided in eval/multilingual", (undecided(document.text) for document in foreign))
    show_share(
        "undecided in calibration/human, 80 words or more",
        (undecided(text) for text in humans if len(text.split()) >= 80),
    )
    proses = [canonicalise(text) for text in humans]
    aside = sum(sum(prose.set_aside.values()) for prose in proses)
    print(f"words set aside in calibration/human: {aside / (aside + sum(p.words for p in proses)):.2%}")
    for name, change in CHANGES.items():
        same = (
            canonicalise(change(text)).text == prose.text for text, prose in zip(humans, proses, strict=True)
        )
        show_share(f"same canonical text with {name}", same)


if __name__ == "__main__":
    main()
