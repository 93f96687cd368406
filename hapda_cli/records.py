"""The types that the packages exchange."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import orjson

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array: TypeAlias = NDArray[Any]
else:
    Array = Any  # Importing NumPy here would slow `hapda --help`.

Label: TypeAlias = Literal["human", "machine"]
Verdict: TypeAlias = Literal["machine", "mixed", "not-flagged", "undecided", "error"]

# What one pass of a model leaves for one text: named one-dimensional arrays, a row of the cache.
Stats: TypeAlias = dict[str, Array]

# Called with the steps done, the steps in all (None if unknown) and a short status.
Progress: TypeAlias = Callable[[int, int | None, str], None]


def no_progress(done: int, total: int | None, status: str) -> None:
    """The progress callback of a caller that shows none."""


def digest(text: str) -> str:
    """A stable 128-bit name for a text."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def short_digest(text: str) -> str:
    """Enough of a digest to recognise a text among those that a model or calibration was made from."""
    return digest(text)[:12]


@dataclass(frozen=True, slots=True)
class Document:
    """One text as it was read, or the reason that it could not be."""

    id: str
    text: str
    source: str = ""
    label: Label | None = None
    # Shared by texts that stem from one human text or prompt. Splits and resampling keep a group whole.
    group: str | None = None
    # The record's other columns, such as domain, generator, kind, attack and prompt.
    fields: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None
    # The file and row behind it, as a `documents.Origin`, from which the record can be written back.
    origin: Any = field(default=None, compare=False, repr=False)


def group_of(document: Document) -> str:
    """A document of no group is grouped with copies of its text."""
    return document.group or digest(document.text)


@dataclass(frozen=True, slots=True)
class Prose:
    """The canonical text of a document: what the models see, in training and in scoring."""

    text: str
    words: int
    # Words left out, by kind: code, table, references, url, outline, repeat.
    set_aside: Mapping[str, int] = field(default_factory=dict)
    # Look-alike letters and invisible characters that were undone.
    disguised: int = 0


@dataclass(frozen=True, slots=True)
class Pair:
    """A human text and a machine-written counterpart, both canonical."""

    human: str
    machine: str
    prompt: str = ""


@dataclass(frozen=True, slots=True)
class Example:
    """A canonical text to train on, of which `text[machine_start:machine_end]` is machine-written."""

    text: str
    machine_start: int = 0
    machine_end: int = 0


@dataclass(frozen=True)
class Signature:
    """Everything that changes the numbers of one kind of pass."""

    kind: str
    settings: Mapping[str, Any]

    def to_json(self) -> bytes:
        return orjson.dumps({"kind": self.kind, **self.settings}, option=orjson.OPT_SORT_KEYS)

    @property
    def digest(self) -> str:
        return digest(self.to_json().decode())[:16]


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of the original text, in characters, and its score."""

    start: int
    end: int
    score: float


@dataclass(frozen=True, slots=True)
class Result:
    """What hapda found for one document. Higher scores are more machine-like."""

    document: Document
    verdict: Verdict
    signature: str
    reason: str | None = None
    score: float | None = None
    p_value: float | None = None
    scores: Mapping[str, float | None] = field(default_factory=dict)
    passages: tuple[Passage, ...] = ()
    # The share of the scored text that lies in flagged passages.
    flagged_share: float = 0.0
    prose: Prose = Prose("", 0)
    # Each token's own evidence, positive towards machine. Filled only on request.
    tokens: tuple[Passage, ...] = ()
    # Whether each detector that could judge the document flags it.
    flagged_by: Mapping[str, bool] = field(default_factory=dict)

    @property
    def flagged(self) -> bool:
        return self.verdict in ("machine", "mixed")

    def to_dict(self) -> dict[str, Any]:
        """The documented fields of a result line."""
        return {
            "id": self.document.id,
            "verdict": self.verdict,
            "reason": self.reason,
            "score": self.score,
            "p_value": self.p_value,
            "words": self.prose.words,
            "scores": dict(self.scores),
            "passages": [{"start": p.start, "end": p.end, "score": p.score} for p in self.passages],
            "flagged_share": self.flagged_share,
            "set_aside": dict(self.prose.set_aside),
            "disguised": self.prose.disguised,
            "signature": self.signature,
        }
