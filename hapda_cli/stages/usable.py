"""The documents that a calibration can learn from: those that hapda would give a verdict."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from hapda_cli.detect.evidence import Evidence
from hapda_cli.documents import reason_not_to_judge
from hapda_cli.records import Document, Progress, digest
from hapda_cli.stages.statistics import Measured, Statistics

log = logging.getLogger(__name__)


def judgeable(
    statistics: Statistics, documents: Iterable[Document], languages: Sequence[str] | None, progress: Progress
) -> Iterator[tuple[Measured, Evidence]]:
    """Each distinct text once. What is left out is counted in a note."""
    seen: set[str] = set()
    left_out: Counter[str] = Counter()
    for done, measured in enumerate(statistics.measure(documents), 1):
        progress(done, None, "")
        key = digest(measured.prose.text)
        if measured.document.error:
            log.warning("%s", measured.document.error)
            left_out["unreadable"] += 1
        elif measured.evidence is None or reason_not_to_judge(measured.prose, languages):
            left_out["too short, not prose or in another language"] += 1
        elif key in seen:
            left_out["repeated"] += 1
        else:
            seen.add(key)
            yield measured, measured.evidence
    if left_out:
        log.info("Left out: %s.", "; ".join(f"{count} {cause}" for cause, count in left_out.items()))
