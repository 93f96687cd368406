"""Results in plain words, shared by the terminal and the page so that both say the same."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from hapda_cli.records import Result

CAUTION = (
    "This is statistical evidence, not proof. People sometimes write text that scores high, "
    "and machine text can score low. Talk to the author before you act on it."
)
# A calibration of a few thousand texts cannot vouch for a rarer score than this.
_RAREST = 1000
VERDICT_NAMES = {
    "machine": "machine",
    "mixed": "mixed",
    "not-flagged": "not flagged",
    "undecided": "undecided",
    "error": "error",
}


class Cell(NamedTuple):
    text: str
    # An interval, or the counts behind the figure.
    detail: str = ""


# A header, then the rows.
Rows: TypeAlias = list[list[Cell]]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(rate: float) -> str:
    """A rate that the user chose, with no more digits than it needs."""
    return f"{rate * 100:g}%"


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def headline(result: Result) -> str:
    return {
        "machine": "Flagged: this reads as machine-written",
        "mixed": f"Flagged in part: {max(result.flagged_share, 0.01):.0%} of this reads as machine-written",
        "not-flagged": "Not flagged",
        "undecided": "Undecided",
        "error": "Could not be checked",
    }[result.verdict]


def frequency(p_value: float | None) -> str:
    """How often human text scores this high, as `1 in 250` or `34%`."""
    if p_value is None:
        return "-"
    if p_value < 1 / _RAREST:
        return f"under 1 in {_RAREST:,}"
    if p_value >= 0.1:
        return f"{p_value:.0%}"
    # Two digits, rounded so as never to overstate the evidence.
    among = math.floor(1 / p_value + 1e-9)
    return f"1 in {among if among < 100 else among // 10 * 10:,}"


def explanation(result: Result, fpr: float) -> list[str]:
    """The sentences that follow the headline."""
    sentences = []
    if result.reason:
        sentences.append(f"Reason: {result.reason.rstrip('.')}.")
    elif result.p_value is not None:
        often = frequency(result.p_value)
        sentences.append(f"Among comparable human documents, {often} score at least this high.")
        sentences.append(f"The threshold is set so that {percent(fpr)} of them are flagged.")
    if result.verdict == "not-flagged":
        sentences.append("A low score does not show that a person wrote it.")
    return sentences


def coverage(result: Result) -> list[str]:
    """What was scored, what was left out and what was undone."""
    if result.verdict == "error":
        return []
    prose = result.prose
    sentences = [f"Scored {plural(prose.words, 'word')}."]
    if set_aside := [f"{plural(words, 'word')} ({kind})" for kind, words in prose.set_aside.items() if words]:
        sentences.append(f"Set aside {', '.join(set_aside)}.")
    if prose.disguised:
        sentences.append(f"Undid {plural(prose.disguised, 'look-alike or invisible character')}.")
    return sentences


def note(result: Result) -> str:
    """The short remark beside a verdict in a table."""
    if result.verdict == "mixed":
        return f"{result.flagged_share:.0%} flagged, {plural(len(result.passages), 'passage')}"
    return (result.reason or "").removeprefix(f"{result.document.id}: ")


def tally(counts: Counter[str]) -> str:
    found = [f"{counts[verdict]:,} {name}" for verdict, name in VERDICT_NAMES.items() if counts[verdict]]
    return plural(counts.total(), "document") + (f": {', '.join(found)}." if found else ".")


def expected_false_flags(counts: Counter[str], fpr: float) -> str:
    """How many flags chance alone would give. Empty when nothing was judged."""
    judged = counts["machine"] + counts["mixed"] + counts["not-flagged"]
    if not judged:
        return ""
    expected = judged * fpr
    flags = f"{expected:,.0f}" if expected >= 10 else f"{expected:.2g}"
    sentence = (
        f"If people wrote all {plural(judged, 'judged document')}, expect about {flags} to be flagged "
        f"anyway at a false-positive rate of {percent(fpr)}"
    )
    if expected < 1:
        return f"{sentence} (the chance of at least one is {(1 - (1 - fpr) ** judged) * 100:.2g}%)."
    return f"{sentence}."


def strongest_first(result: Result) -> tuple[int, float, float]:
    """A sort key: flagged, then judged, undecided and failed; within each, the rarest score first."""
    tier = {"not-flagged": 1, "undecided": 2, "error": 3}.get(result.verdict, 0)
    p_value = 1.0 if result.p_value is None else result.p_value
    return tier, p_value, math.inf if result.score is None else -result.score


def side_by_side(scores: Mapping[str, float | None]) -> Rows:
    """A header, then a row for each detector with its HAPDA variants in further columns."""
    by_detector: dict[str, dict[str, str]] = {}
    for name, score in scores.items():
        plain, plus, variant = name.partition("+hapda")
        by_detector.setdefault(plain, {})[plus + variant] = number(score)
    variants = sorted({variant for row in by_detector.values() for variant in row})
    rows = [
        ["Detector", *(variant or "Score" for variant in variants)],
        *([plain, *(row.get(variant, "") for variant in variants)] for plain, row in by_detector.items()),
    ]
    return [[Cell(text) for text in row] for row in rows]
