"""From one detector's scores to a p-value for the whole document, and the passages behind a flag."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hapda_cli.detect.calibration import Calibration
from hapda_cli.detect.conformal import HumanScores
from hapda_cli.detect.evidence import Evidence
from hapda_cli.detect.passages import LONG_WORDS, Sentences, Span, merged
from hapda_cli.detect.recall import is_recalled
from hapda_cli.detect.registry import Detector

_SUSPECT = 0.05
# The share of the rate that is divided among a long document's windows. The rest goes to their average.
WINDOWS_SHARE = 0.8


@dataclass(frozen=True)
class Subject:
    """A canonical text and what the models made of it."""

    whole: Span
    evidence: Evidence
    # Splitting sentences is slow beside the rest, and most documents never need it.
    sentences: Callable[[], Sentences]
    group: str | None = None


@dataclass(frozen=True)
class Finding:
    p_value: float
    # The spans that are significant in themselves. The document is flagged if there are any.
    significant: list[Span]
    # Windows that stand out before any correction for their number.
    suspect: tuple[Span, ...] = ()
    # It would be flagged, but only for what the models have memorised.
    recalled: bool = False


def scored_units(detector: Detector, subject: Subject, score: float) -> list[tuple[Span, float]]:
    """What gets compared with human text: a short document whole, a long one in windows."""
    if subject.whole.words <= LONG_WORDS or not detector.scores_passages:
        units = [(subject.whole, score)]
    else:
        windows = subject.evidence.shared(
            "windows",
            lambda: [(w, subject.evidence.within(w.start, w.end)) for w in subject.sentences().windows()],
        )
        units = [(window, detector.score(evidence)) for window, evidence in windows]
    return [(span, value) for span, value in units if np.isfinite(value)]


class Judge:
    def __init__(self, calibration: Calibration, detector: Detector, fpr: float) -> None:
        calibration.require_support(fpr)
        self.detector, self._fpr = detector, fpr
        self._groups = calibration.human_scores(detector.name, fpr)

    def fewest_words(self, subject: Subject) -> int:
        return max(peer.fewest_words for peer in self._peers(subject))

    def _peers(self, subject: Subject) -> list[HumanScores]:
        """A document of no known group must stand out from every group."""
        return [self._groups[subject.group]] if subject.group in self._groups else list(self._groups.values())

    def examine(self, subject: Subject, score: float) -> Finding | None:
        units = scored_units(self.detector, subject, score)
        if not units:
            return None
        finding = self._test(subject, units)
        if not finding.significant:
            return finding
        roles, evidence = self.detector.needs, subject.evidence
        fresh = [
            unit for unit in units if not is_recalled(evidence.within(unit[0].start, unit[0].end), roles)
        ]
        if len(fresh) == len(units):
            return finding
        return self._test(subject, fresh) if fresh else Finding(1.0, [], recalled=True)

    def _test(self, subject: Subject, units: list[tuple[Span, float]]) -> Finding:
        peers = self._peers(subject)
        if units[0][0] == subject.whole:
            p_value = max(peer.p_value(units[0][1], subject.whole.words) for peer in peers)
            return Finding(p_value, [subject.whole] if p_value <= self._fpr else [])

        def tail(value: float) -> float:
            return max(peer.windows.p_value(value) for peer in peers)

        words, average = np.mean([(span.words, value) for span, value in units], axis=0)
        tests = [(subject.whole, tail(average) / (1 - WINDOWS_SHARE))]
        correction = len(units) / WINDOWS_SHARE
        tests += [(span, correction * tail(value)) for span, value in units]
        # The fitted tail decides, but no smaller share is claimed than the sample could show.
        smallest = max(peer.p_value(np.inf, words) for peer in peers)
        p_value = max(smallest, min(1.0, *(p for _, p in tests)))
        suspect = tuple(span for span, p in tests[1:] if p <= correction * max(_SUSPECT, self._fpr))
        return Finding(p_value, [span for span, p in tests if max(p, smallest) <= self._fpr], suspect)

    def passages(self, subject: Subject, finding: Finding) -> list[tuple[int, int]]:
        """Where the machine text lies. The encoder, if the detector uses it, sharpens the edges."""
        significant = finding.significant
        if "encoder" in self.detector.needs:
            stretches = subject.sentences().machine_stretches(subject.evidence["encoder"])
            if supported := [span for span in stretches if any(map(span.overlaps, significant))]:
                return merged(supported)
        if subject.whole in significant and finding.suspect:
            return merged(list(finding.suspect))
        return merged(significant)
