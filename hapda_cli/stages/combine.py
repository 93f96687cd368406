"""Fit a combination of detectors on labelled documents."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hapda_cli.detect.combination import Combination, needs_of, signal_values
from hapda_cli.detect.signals import SIGNALS
from hapda_cli.errors import UsageError
from hapda_cli.records import Document, Progress, digest, group_of, no_progress, short_digest
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.statistics import Statistics
from hapda_cli.stages.usable import judgeable

log = logging.getLogger(__name__)

_FEWEST_FOR_AN_EXPERT = 50


def halves(documents: Iterable[Document]) -> tuple[list[Document], list[Document]]:
    """The documents to fit a combination on, and those to set its threshold on. No group is in both."""
    parts: tuple[list[Document], list[Document]] = ([], [])
    for document in documents:
        parts[int(digest(group_of(document)), 16) % 2].append(document)
    return parts


def combine(
    documents: Iterable[Document],
    signals: Sequence[str] = (),
    settings: Settings | None = None,
    progress: Progress = no_progress,
) -> Combination:
    """Without `signals`, those of the default detector are weighed afresh."""
    from hapda_cli.detect.fitting import BASE, HUMAN, fit_combination

    lineup = Lineup(settings or Settings())
    current = lineup.calibration and lineup.calibration.combination
    names = list(signals or (current.signals if current else ()))
    if not names:
        raise UsageError("Name the detectors to combine with --signal; `hapda detectors` lists them.")
    if unknown := [name for name in names if name not in SIGNALS]:
        raise UsageError(f"{unknown[0]} cannot be combined; `hapda detectors` lists those that can.")
    values, kinds, groups, seen = [], [], [], []
    for measured, evidence in judgeable(Statistics(lineup, needs_of(names)), documents, None, progress):
        document, row = measured.document, signal_values(names, evidence)
        if np.isfinite(row).all():
            # Base models write unlike chat models, so their text gets an expert of its own.
            expert = BASE if document.fields.get("kind") == "base" else "machine"
            values.append(row)
            kinds.append(expert if document.label == "machine" else HUMAN)
            groups.append(group_of(document))
            seen.append(short_digest(measured.prose.text))
    if kinds.count(BASE) < _FEWEST_FOR_AN_EXPERT:
        kinds = ["machine" if kind == BASE else kind for kind in kinds]
    combination, auroc = fit_combination(names, np.array(values), np.array(kinds), np.array(groups))
    log.info("Combined %s on %d texts; cross-validated AUROC %.3f.", ", ".join(names), len(values), auroc)
    return replace(combination, seen=" ".join(sorted(seen)))
