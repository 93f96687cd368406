"""Work out which records are human and which machine, and never guess."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hapda_cli.errors import InputError
from hapda_cli.records import Label

from .tables.base import plain_name

_WORDS: dict[str, Label] = {
    **dict.fromkeys(("human", "human_written", "human_generated"), "human"),
    **dict.fromkeys(("machine", "ai", "llm", "gpt", "chatgpt", "generated", "synthetic"), "machine"),
    **dict.fromkeys(("machine_generated", "ai_generated", "machine_written", "ai_written"), "machine"),
}
_SPELLINGS = {"true": "1", "yes": "1", "1.0": "1", "false": "0", "no": "0", "0.0": "0"}


class UnknownPolarity(InputError):
    """Nothing in the table says which label means machine."""


@dataclass(frozen=True)
class Labelling:
    # For the user to check.
    description: str
    # Takes a record under its plain column names.
    label_of: Callable[[Mapping[str, Any]], Label]


def label_in_words(value: Any) -> Label | None:
    return _WORDS.get(plain_name(str(value)))


def find_labelling(column: str | None, machine_label: str | None, names: frozenset[str]) -> Labelling | None:
    """`names` are the table's plain column names."""
    if column is None:
        if {"model", "generation"} <= names:
            return Labelling("RAID: model 'human' is human, any other is machine", _by_model)
        if {"text", "boundary"} <= names:
            return Labelling("a text with a boundary is partly machine, and counts as machine", _machine)
        return None
    key = plain_name(column)
    if machine_label is not None:
        return Labelling(
            f"{column} {machine_label!r} is machine, the other is human", _Named(key, machine_label)
        )
    if key == "is_human":
        return _numbered(key, f"{column} 1 is human, 0 is machine", zero="machine")
    if key.startswith(("is_", "ai_", "generated")) and key.endswith(("generated", "_ai", "machine")):
        return _numbered(key, f"{column} 1 is machine, 0 is human", zero="human")
    if {"text", "src"} <= names:
        return _numbered(key, f"MAGE: {column} 1 is human, 0 is machine", zero="machine", witness=_by_src)
    if {"text", "model"} <= names:
        description = f"SemEval and COLING: {column} 0 is human, any other number is machine"
        return _numbered(key, description, zero="human", witness=_by_model)
    if {"question", "answer", "source"} <= names:
        return _numbered(key, f"HC3: {column} 1 is machine, 0 is human", zero="human")
    return _numbered(key, "", zero=None)


def _numbered(
    key: str,
    description: str,
    zero: Label | None,
    witness: Callable[[Mapping[str, Any]], Label] | None = None,
) -> Labelling:
    """Labels in words, or in numbers whose meaning a `witness` column must bear out."""

    def label_of(record: Mapping[str, Any]) -> Label:
        value = _value(record, key)
        if label := label_in_words(value):
            return label
        if zero is None and value in ("0", "1"):
            raise UnknownPolarity(f"nothing says whether the {key} 0 or 1 means machine: use --machine-label")
        if zero is None or not (value in ("0", "1") or (witness and value.isdecimal())):
            raise InputError(f"the {key} {value[:40]!r} is not understood: use --machine-label")
        label = zero if value == "0" else "machine" if zero == "human" else "human"
        if witness and witness(record) != label:
            raise UnknownPolarity(
                f"the {key} {value} does not fit the layout ({description}): use --machine-label"
            )
        return label

    return Labelling(description, label_of)


class _Named:
    """One value is machine, so all the others must agree with each other."""

    def __init__(self, key: str, machine: str) -> None:
        self._key, self._machine = key, _value({key: machine}, key)
        self._human: str | None = None

    def __call__(self, record: Mapping[str, Any]) -> Label:
        value = _value(record, self._key)
        if value == self._machine:
            return "machine"
        self._human = self._human or value
        if value != self._human:
            raise UnknownPolarity(
                f"--machine-label is {self._machine!r}, which leaves both {self._human[:40]!r} and "
                f"{value[:40]!r} for human"
            )
        return "human"


def _value(record: Mapping[str, Any], key: str) -> str:
    value = record.get(key)
    text = "" if value is None else str(value).strip().casefold()
    if not text:
        raise InputError(f"the {key} is empty")
    return _SPELLINGS.get(text, text)


def _by_model(record: Mapping[str, Any]) -> Label:
    return "human" if _value(record, "model") == "human" else "machine"


def _by_src(record: Mapping[str, Any]) -> Label:
    source = _value(record, "src")
    # MAGE counts a machine's paraphrase of human text as machine.
    return "human" if "human" in source and not source.endswith("_para") else "machine"


def _machine(record: Mapping[str, Any]) -> Label:
    return "machine"
