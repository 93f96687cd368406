"""Labelled documents as training texts: canonical, deduplicated, and split so that no group straddles."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hapda_cli.documents import canonicalise
from hapda_cli.errors import InputError
from hapda_cli.records import Document, Label, digest

log = logging.getLogger(__name__)

_FEWEST_WORDS = 20


@dataclass(frozen=True, slots=True)
class TrainingText:
    text: str
    label: Label
    group: str
    # Texts of one source and domain, which balanced sampling draws in turn.
    stratum: tuple[str, str]
    kind: str
    prompt: str
    # For a machine text, the human text that it was paired with.
    counterpart: str | None = None
    # How many of its first characters are that human text, which the model was asked to continue.
    continued: int = 0


def training_texts(documents: Iterable[Document]) -> list[TrainingText]:
    usable = list(_usable(documents))
    texts: dict[tuple[str, Label], TrainingText] = {}
    for _, text in usable:
        texts.setdefault((text.text, text.label), text)
    humans = {pair: texts[text.text, "human"] for pair, text in usable if pair and text.label == "human"}
    for pair, text in usable:
        if text.label == "machine" and texts[text.text, "machine"] is text and (human := humans.get(pair)):
            continued = _shared_opening(human.text, text.text)
            texts[text.text, "machine"] = replace(
                text, group=human.group, counterpart=human.text, continued=continued
            )
    if missing := {"human", "machine"} - {label for _, label in texts}:
        raise InputError(f"Training needs labelled text of both kinds, and there is no {min(missing)} text.")
    return [text for text in texts.values() if text.continued < 0.8 * len(text.text)]


def _usable(documents: Iterable[Document]) -> Iterator[tuple[str, TrainingText]]:
    """Each text, after a key that it shares with its counterpart."""
    skipped: Counter[str] = Counter()
    for document in documents:
        if document.error:
            raise InputError(document.error)
        prose, fields = canonicalise(document.text), document.fields
        if document.label is None or prose.words < _FEWEST_WORDS or fields.get("domain") == "code":
            skipped["have no label" if document.label is None else "have too little prose"] += 1
            continue
        file = Path(document.source).name
        yield (
            f"{file}/{fields['pair']}" if "pair" in fields else document.group or "",
            TrainingText(
                prose.text,
                document.label,
                document.group or digest(prose.text),
                (str(fields.get("source") or file), str(fields.get("domain") or "")),
                str(fields.get("kind") or "chat"),
                str(fields.get("prompt") or ""),
            ),
        )
    for cause, count in skipped.items():
        log.info("%d documents %s, and are left out.", count, cause)


def _shared_opening(human: str, machine: str) -> int:
    """A shared run of under eight words is chance, or what an editor left alone."""
    shared = os.path.commonprefix([human.split(" "), machine.split(" ")])  # noqa: RUF071
    return len(" ".join(shared)) if len(shared) >= 8 else 0


def split(
    texts: Sequence[TrainingText], share: float, salt: str
) -> tuple[list[TrainingText], list[TrainingText]]:
    """The texts kept, and a share of the groups held out (at least one, if the share is not 0)."""
    groups = sorted({text.group for text in texts}, key=lambda group: digest(salt + group))
    held = set(groups[: max(1, round(share * len(groups))) if share else 0])
    return [text for text in texts if text.group not in held], [text for text in texts if text.group in held]


def split_for_validation(
    texts: Sequence[TrainingText], share: float, seed: int
) -> tuple[list[TrainingText], list[TrainingText]]:
    training, validation = split(texts, share, f"validation {seed}")
    if not validation or len({text.label for text in training}) < 2:
        raise InputError(
            f"{len(texts)} texts are too few to train on and still hold some out for validation."
        )
    return training, validation


def count_sources(sources: Iterable[str]) -> dict[str, int]:
    """Counts fit to store with weights. A rare or long value may be a person's name or a text, so is not."""
    counts = Counter(sources)
    named = {name: count for name, count in sorted(counts.items()) if count >= 20 and len(name) <= 40}
    rest = counts.total() - sum(named.values())
    return named | ({"other": rest + named.get("other", 0)} if rest else {})


def describe(texts: Sequence[TrainingText]) -> dict[str, dict[str, int]]:
    return {
        label: count_sources(t.stratum[0] for t in texts if t.label == label)
        for label in ("human", "machine")
    }


def identity(texts: Sequence[TrainingText], recipe: object) -> str:
    return digest(repr(recipe) + "".join(text.label + digest(text.text) for text in texts))
