"""Set thresholds from human text."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hapda_cli.detect.calibration import DEFAULT_FPR, Calibration, Sample, checked_rate, require_texts
from hapda_cli.detect.combination import Combination
from hapda_cli.detect.judge import Subject, scored_units
from hapda_cli.detect.registry import Detector
from hapda_cli.errors import InputError, UsageError
from hapda_cli.records import Document, Progress, no_progress, short_digest
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.score import subject_of
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.statistics import Statistics
from hapda_cli.stages.training_data import count_sources
from hapda_cli.stages.usable import judgeable

log = logging.getLogger(__name__)

# Windows of one document resemble each other, so a long one may not outvote the rest.
_MOST_UNITS = 4


def calibrate(
    documents: Iterable[Document],
    settings: Settings | None = None,
    detectors: Sequence[str] = (),
    fpr: float = DEFAULT_FPR,
    *,
    combination: Combination | None = None,
    group_column: str | None = None,
    languages: Sequence[str] = ("en",),
    progress: Progress = no_progress,
) -> Calibration:
    """Calibrate on the documents that are not labelled as machine text.

    `default` will stand for the combination if one is given, and otherwise for the first detector.
    """
    lineup = Lineup(settings or Settings())
    humans = [replace(document, origin=None) for document in documents if document.label != "machine"]
    _require_groups(humans, checked_rate(fpr), group_column)
    chosen = lineup.detectors(detectors or ["default"])
    if combination:
        first = combination.detector()
    elif chosen[0].name == "default":
        first, combination = chosen[0], lineup.calibration.combination if lineup.calibration else None
    else:
        first = replace(chosen[0], name="default")
    default = lineup.default_name if chosen[0].name == "default" else chosen[0].name
    chosen = [first, *(detector for detector in chosen if detector.name != "default")]
    statistics = Statistics(lineup, (role for detector in chosen for role in detector.needs))
    collected: dict[str, _Collector] = defaultdict(_Collector)
    seen = []
    for measured, evidence in judgeable(statistics, humans, languages, progress):
        subject = subject_of(measured, evidence, group_column)
        collected[subject.group or ""].add(chosen, subject)
        seen.append(short_digest(measured.prose.text))
    require_texts(len(seen), fpr)
    if trained_on := len(lineup.trained_on(statistics.roles).intersection(seen)):
        log.warning(
            "%d of these texts were used in training, so new text will be flagged more often.", trained_on
        )
    calibration = Calibration(
        data=count_sources(map(_collection, humans)),
        languages=list(languages),
        fpr=fpr,
        passes=lineup.role_settings(statistics.roles),
        model_names=lineup.model_names,
        default="default" if combination else default,
        combination=combination,
        group_column=group_column,
        samples={
            group: Sample(c.documents, dict(c.words), dict(c.scores))
            for group, c in sorted(collected.items())
        },
        seen=" ".join(sorted(seen)),
    )
    calibration.require_support(fpr)
    if not calibration.covers("default"):
        raise InputError(f"The {default} detector has no score for these texts.")
    return calibration


def _collection(document: Document) -> str:
    """A name for where a text came from that is neither a person's file name nor a whole path."""
    path = Path(document.source)
    return str(
        document.fields.get("source") or (path.name if document.fields else path.resolve().parent.name)
    )


def _require_groups(humans: list[Document], fpr: float, column: str | None) -> None:
    """Refuse a sample that is too small before any model runs."""
    require_texts(len(humans), fpr)
    if column is None:
        return
    counts = Counter(document.fields.get(column) for document in humans if not document.error)
    if None in counts:
        raise UsageError(f"{counts[None]} of the texts have no value in the column {column}.")
    for group, count in counts.items():
        require_texts(count, fpr, f" with {column} = {group}")


class _Collector:
    def __init__(self) -> None:
        self.documents = 0
        self.words: dict[str, list[int]] = defaultdict(list)
        self.scores: dict[str, list[float]] = defaultdict(list)

    def add(self, detectors: list[Detector], subject: Subject) -> None:
        self.documents += 1
        for detector in detectors:
            units = scored_units(detector, subject, detector.score(subject.evidence))
            for index in np.linspace(0, len(units) - 1, min(len(units), _MOST_UNITS)).astype(int):
                span, score = units[index]
                self.words[detector.name].append(span.words)
                # Rounded upwards, so that a tie still counts against a flag.
                self.scores[detector.name].append(float(np.ceil(score * 1e5) / 1e5))
