"""Find the text, id and label columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from hapda_cli.errors import InputError

from .tables.base import plain_name


class ColumnError(InputError):
    """A column is missing, or more than one would do."""


@dataclass(frozen=True)
class Columns:
    """The user's word on a table's columns. Whatever is None is found by its usual names."""

    text: str | None = None
    id: str | None = None
    label: str | None = None
    # The value of the label column that means machine.
    machine_label: str | None = None


# Names in an earlier group win. Two of one group are ambiguous.
_USUAL = {
    "text": (
        "text content body generation essay full_text essay_text",
        "answer response completion output review article abstract comment message submission passage story",
        "document",
    ),
    "id": (
        "id",
        "_id uid uuid doc_id document_id essay_id text_id record_id submission_id",
        "student_id",
        "student",
        "filename",
        "name",
    ),
    "label": ("label labels", "generated is_generated is_ai ai_generated is_machine is_human", "class"),
}
# Human and machine columns. M4's BLOOMZ files come first: their `machine_text` includes the prompt.
_PAIRS = (
    ("abstract", "machine_abstract"),
    ("text", "machine_answer"),
    ("text", "machine_abstract"),
    ("human_reviews", "bloom_reviews"),
    ("human", "machine"),
    ("human_text", "machine_text"),
    ("human_answers", "chatgpt_answers"),
    ("original", "sampled"),
    ("original", "rewritten"),
)


def header_names(columns: Columns) -> frozenset[str]:
    """The names by which the header of a table of texts is known."""
    if columns.text:
        return frozenset([plain_name(columns.text)])
    return frozenset(" ".join(_USUAL["text"]).split()) | {"human_text", "original"}


def find_column(role: str, named: str | None, present: Sequence[str]) -> str | None:
    if named in present:
        return named
    for group in [[plain_name(named)]] if named else map(str.split, _USUAL[role]):
        found = [column for column in present if plain_name(column) in group]
        if len(found) > 1:
            raise which_column(role, f"the {role} could be in {' or '.join(map(repr, found))}", present)
        if found:
            return found[0]
    if named:
        raise which_column(role, f"there is no column {named!r}", present)
    return None


def find_pair(present: Sequence[str]) -> tuple[str, str] | None:
    by_name = {plain_name(column): column for column in present}
    return next(((by_name[a], by_name[b]) for a, b in _PAIRS if a in by_name and b in by_name), None)


def which_column(role: str, problem: str, present: Sequence[str]) -> ColumnError:
    listed = ", ".join(repr(column[:40]) for column in present[:30]) or "none"
    return ColumnError(f"{problem}; the columns are {listed}: choose one with --{role}-column")
