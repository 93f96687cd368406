"""Which texts of the corpus go into which of the shipped files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Parts:
    training: list[Document]
    unseen: list[Document]
    spare: list[Document]


def divide(corpus: Path) -> Parts:
    parts = Parts([], [], [])
    for document in read_documents([corpus / "train", corpus / "train-unpaired"], labelled=True):
        source = document.fields.get("source")
        if source in _UNSEEN_SOURCES or document.fields.get("domain") in _UNSEEN_DOMAINS:
            parts.unseen.append(document)
        elif source != _LEARNERS:
            spare = int(digest(document.group or document.id), 16) % _SPARE_EVERY == 0
            (parts.spare if spare else parts.training).append(document)
    return parts


def _shuffled(documents: list[Document]) -> list[Document]:
    return sorted(documents, key=lambda document: digest(document.id))


def for_combination(parts: Parts) -> Iterator[Document]:
    """An even sample of the text that was not trained on, cut to several lengths."""
    taken: Counter[tuple[object, ...]] = Counter()
    for documents, most in ((parts.unseen, 70), (parts.spare, 25)):
        for document in _shuffled(documents):
            words = canonicalise(document.text).text.split()
            stratum = (most, document.fields["source"], document.label)
            # One source is all the base-model text that there is.
            if len(words) >= 50 and taken[stratum] < (250 if stratum[1] == "fast-detect-gpt" else most):
                taken[stratum] += 1
                yield replace(document, text=" ".join(words[: (70, 130, 200)[taken[stratum] % 3]]))


def for_classifier(parts: Parts) -> list[Document]:
    """Adds machine-written biographies, without which the encoder takes any encyclopedia for human."""
    reserved = {document.group for document in for_combination(parts)}
    added = [d for d in parts.unseen if d.fields["source"] == "factscore" and d.group not in reserved]
    return parts.training + added


def for_thresholds(corpus: Path) -> list[Document]:
    """Every calibration text from a source that was not trained on, and a sample of the others."""
    by_familiarity: dict[str, list[Document]] = {"unseen": [], "seen": []}
    for document in _shuffled(list(read_documents([corpus / "calibration"]))):
        familiarity = "unseen" if document.fields["source"] in _UNSEEN_SOURCES else "seen"
        by_familiarity[familiarity].append(
            replace(document, fields={**document.fields, "familiarity": familiarity})
        )
    return by_familiarity["unseen"] + by_familiarity["seen"][:1200]
