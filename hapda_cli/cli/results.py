"""Showing results: in plain words, as a ranked table, or as a stream of JSON Lines or CSV."""

import csv
import heapq
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hapda_cli.cli.terminal import printable, stderr, stdout
from hapda_cli.evaluate import wording
from hapda_cli.records import Passage, Result

MOST_ROWS = 1000
MOST_PASSAGES = 10
EXCERPT_CHARACTERS = 240
STYLES = {"machine": "bold red", "mixed": "bold yellow", "undecided": "cyan", "error": "magenta"}
CSV_FIELDS = (
    "id",
    "verdict",
    "reason",
    "score",
    "p_value",
    "words",
    "flagged_share",
    "passages",
    "signature",
)


def show_results(results: Iterable[Result], output_format: str | None, fpr: float) -> Counter[str]:
    """Write `results` to stdout in bounded memory, and return how many got each verdict."""
    counts: Counter[str] = Counter()

    def counted() -> Iterator[Result]:
        for result in results:
            counts[result.verdict] += 1
            yield result

    output_format = output_format or ("table" if sys.stdout.isatty() else "jsonl")
    if output_format == "jsonl":
        _write_jsonl(counted())
    elif output_format == "csv":
        _write_csv(counted())
    else:
        strongest = heapq.nsmallest(MOST_ROWS, counted(), key=wording.strongest_first)
        if len(strongest) == 1:
            _show_one(strongest[0], fpr)
            return counts
        if strongest:
            _show_many(strongest, counts, fpr)
    stderr.print(wording.tally(counts), soft_wrap=True)
    return counts


def plain_table(rows: wording.Rows) -> Table:
    """A table of names and right-aligned figures, from a header and its rows."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, title in enumerate(rows[0]):
        # One word to a line keeps the columns as narrow as their figures.
        stacked = "\n".join(printable(title.text).split(" "))
        table.add_column(stacked, justify="right" if position else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*(printable(cell.text) for cell in row))
    return table


def _write_jsonl(results: Iterable[Result]) -> None:
    for result in results:
        # ASCII-only JSON carries any id exactly, and holds nothing that a terminal obeys.
        print(json.dumps(result.to_dict(), allow_nan=False, separators=(",", ":")), flush=True)


def _write_csv(results: Iterable[Result]) -> None:
    from hapda_cli.documents import spreadsheet_safe

    writer = csv.writer(sys.stdout, lineterminator="\n")
    detectors: list[str] | None = None
    for result in results:
        if detectors is None:
            detectors = list(result.scores)
            writer.writerow([*CSV_FIELDS, *detectors])
        row = result.to_dict() | {"passages": " ".join(f"{p.start}-{p.end}" for p in result.passages)}
        cells = [*(row[name] for name in CSV_FIELDS), *map(result.scores.get, detectors)]
        writer.writerow(
            spreadsheet_safe(printable(cell)) if isinstance(cell, str) else cell for cell in cells
        )
        sys.stdout.flush()


def _show_one(result: Result, fpr: float) -> None:
    stdout.print(printable(result.document.id), style="dim", soft_wrap=True)
    stdout.print(wording.headline(result), style=STYLES.get(result.verdict, "bold"))
    stdout.print(printable(" ".join(wording.explanation(result, fpr) + wording.coverage(result))))
    for position, passage in enumerate(result.passages[:MOST_PASSAGES], 1):
        _show_passage(result.document.text, passage, position)
    if (unshown := len(result.passages) - MOST_PASSAGES) > 0:
        stdout.print(f"\n{wording.plural(unshown, 'more passage')}: --html marks them all.")
    if any(score is not None for score in result.scores.values()):
        stdout.print()
        stdout.print(plain_table(wording.side_by_side(result.scores)))
        stdout.print("Higher is more machine-like. Each detector has its own scale.", style="dim")
    if result.verdict != "error":
        stdout.print(f"\n{wording.CAUTION}")


def _show_passage(text: str, passage: Passage, position: int) -> None:
    excerpt = " ".join(text[passage.start : passage.end].split())
    if len(excerpt) > EXCERPT_CHARACTERS:
        half = EXCERPT_CHARACTERS // 2
        excerpt = f"{excerpt[:half].rsplit(' ', 1)[0]} [...] {excerpt[-half:].split(' ', 1)[-1]}"
    line = text.count("\n", 0, passage.start) + 1
    place = f"  from line {line:,}, characters {passage.start:,} to {passage.end:,}"
    stdout.print(Text.assemble((f"\nPassage {position}", "bold"), (place, "dim")))
    stdout.print(Padding(Text(printable(excerpt)), (0, 0, 0, 2), expand=False))


def _show_many(strongest: Sequence[Result], counts: Counter[str], fpr: float) -> None:
    # The name comes last and is never folded, so that it can be copied however long it is.
    stdout.print(f"{'':<11}{'Human text':>17}", style="bold")
    stdout.print(f"{'Verdict':<11}{'this high':>17}{'Score':>9}{'Words':>8}  Document", style="bold")
    for result in strongest:
        note = wording.note(result)
        line = Text.assemble(
            (f"{wording.VERDICT_NAMES[result.verdict]:<11}", STYLES.get(result.verdict, "")),
            f" {wording.frequency(result.p_value):>16} {wording.number(result.score):>8}",
            f" {result.prose.words:>7,}  {printable(result.document.id)}",
            (f"  {printable(note)}" if note else "", "dim"),
        )
        stdout.print(line, soft_wrap=True)
    stdout.print()
    if counts.total() > len(strongest):
        stdout.print(
            f"These are the {len(strongest):,} strongest of {counts.total():,}. "
            "--format jsonl or csv lists every document."
        )
    if expected := wording.expected_false_flags(counts, fpr):
        stdout.print(expected)
    stdout.print(wording.CAUTION)
