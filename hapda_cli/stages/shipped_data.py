"""Which texts of the corpus go into which of the shipped files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hapda_cli.documents import canonicalise, read_documents
from hapda_cli.records import Document, digest

# Kept from training, so that the combination trusts each signal only as far as it holds up on new sources.
# The one exception is the part of factscore that `for_classifier` adds.
_UNSEEN_SOURCES = {
    *("18f", "empathic-reactions", "gum", "masc", "xquad"),
    *("expertqa", "factscore", "reference-letters"),
    *("fast-detect-gpt", "imbd", "seqxgpt"),
}
_UNSEEN_DOMAINS = {"environmental", "finance"}
# One group in this many from the other sources joins them, for the genres that they lack.
_SPARE_EVERY = 25
# Learners' essays are kept from training and calibration, so that their false-positive rate can be measured.
_LEARNERS = "shijaku"
GROUP_COLUMN = "calibration_group"


@dataclass(frozen=True)
class Parts:
    training: list[Document]
    unseen: list[Document]
    spare: list[Document]
    calibration: list[Document]

    @cached_property
    def combination(self) -> list[Document]:
        return list(_even_sample(self))

    @cached_property
    def left_over(self) -> list[Document]:
        """The unseen text that is unrelated to any in the combination."""
        taken = set(map(_group, self.combination))
        return [document for document in self.unseen if _group(document) not in taken]


def _group(document: Document) -> str:
    return document.group or document.id


def divide(corpus: Path) -> Parts:
    parts = Parts([], [], [], list(read_documents([corpus / "calibration"])))
    for document in read_documents([corpus / "train", corpus / "train-unpaired"], labelled=True):
        source = document.fields.get("source")
        if source in _UNSEEN_SOURCES or document.fields.get("domain") in _UNSEEN_DOMAINS:
            parts.unseen.append(document)
        elif source != _LEARNERS:
            spare = int(digest(_group(document)), 16) % _SPARE_EVERY == 0
            (parts.spare if spare else parts.training).append(document)
    return parts


def _shuffled(documents: list[Document]) -> list[Document]:
    return sorted(documents, key=lambda document: digest(document.id))


def _cut(document: Document, words: int) -> Document:
    return replace(document, text=" ".join(canonicalise(document.text).text.split()[:words]))


def _even_sample(parts: Parts) -> Iterator[Document]:
    """An even sample of the text that was not trained on, cut to several lengths."""
    taken: Counter[tuple[object, ...]] = Counter()
    for documents, most in ((parts.unseen, 70), (parts.spare, 25)):
        for document in _shuffled(documents):
            stratum = (most, document.fields["source"], document.label)
            # One source is all the base-model text that there is.
            if taken[stratum] < (250 if stratum[1] == "fast-detect-gpt" else most):
                cut = _cut(document, (130, 200, 70)[taken[stratum] % 3])
                if len(cut.text.split()) >= 50:
                    taken[stratum] += 1
                    yield cut


def for_classifier(parts: Parts) -> list[Document]:
    """Adds machine-written biographies, without which the encoder takes any encyclopedia for human."""
    return parts.training + [d for d in parts.left_over if d.fields["source"] == "factscore"]


def _humans(documents: list[Document], sources: set[str]) -> list[Document]:
    """One in five is cut short, since a text is judged only at lengths that every group covers."""
    distinct = {d.text: d for d in documents if d.label == "human" and d.fields["source"] in sources}
    return [
        document if place % 5 else _cut(document, 50 + place // 5 % 20)
        for place, document in enumerate(_shuffled(list(distinct.values())))
    ]


def for_thresholds(parts: Parts) -> list[Document]:
    """Three groups of human text, each of which a flagged document must stand out from."""
    given = _shuffled(parts.calibration)
    groups = {
        "seen": [d for d in given if d.fields["source"] not in _UNSEEN_SOURCES][:1200],
        "unseen": [d for d in given if d.fields["source"] in _UNSEEN_SOURCES]
        + _humans(parts.left_over, _UNSEEN_SOURCES),
        # The only long texts in plain words. The encoder knows them, but a group can only raise the bar.
        "students": _humans(parts.training, {"outfox"}),
    }
    return [
        replace(document, fields={**document.fields, GROUP_COLUMN: group})
        for group, documents in groups.items()
        for document in documents
    ]
