"""Choosing pairs from a corpus, whether it holds them as pairs or as RAID's rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any

from hapda_cli.documents import canonicalise, read_documents
from hapda_cli.errors import InputError
from hapda_cli.records import Document, digest
from hapda_cli.stages.experiments.study import Selection

# This many words that both texts begin with were the model's prompt, and say nothing about the label.
_SHORTEST_OPENING = 8


def select(selection: Selection, files: Sequence[Path]) -> Iterator[dict[str, Any]]:
    """Pairs of canonical text and equal length, in an order that their contents fix."""
    humans: dict[str, str] = {}
    machines: list[Document] = []
    for document in read_documents(files, labelled=True):
        if document.error:
            raise InputError(document.error)
        if document.group and _is_wanted(document, document.group, selection):
            if document.label == "human":
                humans[document.group] = document.text
            elif document.label == "machine":
                machines.append(document)
    taken: Counter[tuple[str, str]] = Counter()
    fewest, most = selection.words
    for machine in sorted(machines, key=lambda document: digest(document.text)):
        fields = {
            name: str(machine.fields.get(name) or "") for name in ("prompt", "domain", "generator", "kind")
        }
        cell = fields["domain"], fields["generator"]
        if taken[cell] == selection.per_cell or machine.group not in humans:
            continue
        sides = [canonicalise(text).text.split() for text in (humans[machine.group], machine.text)]
        if len(opening := commonprefix(sides)) >= _SHORTEST_OPENING:  # noqa: RUF071
            fields["prompt"], sides = " ".join(opening), [side[len(opening) :] for side in sides]
        if (length := min(most, *map(len, sides))) >= fewest:
            taken[cell] += 1
            human, written = (" ".join(side[:length]) for side in sides)
            yield {"id": machine.id, **fields, "human": human, "machine": written}


def _is_wanted(document: Document, group: str, selection: Selection) -> bool:
    low, high = selection.part
    return low <= int(digest(group)[:8], 16) / 16**8 < high and all(
        str(document.fields.get(name) or "") in values for name, values in selection.where.items()
    )
