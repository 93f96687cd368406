"""Scores, verdicts and passages for documents."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from hapda_cli.detect.calibration import DEFAULT_FPR, checked_rate
from hapda_cli.detect.evidence import Evidence
from hapda_cli.detect.judge import Finding, Judge, Subject
from hapda_cli.detect.passages import Sentences, Span
from hapda_cli.documents import reason_not_to_judge, sentence_ends
from hapda_cli.records import Document, Result, Signature, short_digest
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.marking import marked_passages, token_evidence
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.statistics import Measured, Statistics

# A flagged document is `machine` once its passages cover this much of it, and `mixed` below.
_MACHINE_SHARE = 0.8
_RECALLED = (
    "The models know this text almost by heart, as they do scripture and licences, so cannot judge it."
)


def subject_of(measured: Measured, evidence: Evidence, group_column: str | None = None) -> Subject:
    text = measured.prose.text
    group = measured.document.fields.get(group_column) if group_column else None
    return Subject(
        Span(0, len(text), measured.prose.words),
        evidence,
        cache(lambda: Sentences(text, sentence_ends(text), measured.prose.words)),
        None if group is None else str(group),
    )


class Scorer:
    """Holds the models between calls. The first detector gives `score` and the verdict."""

    def __init__(
        self,
        settings: Settings | None = None,
        detectors: Sequence[str] = (),
        fpr: float | None = None,
        *,
        tokens: bool = False,
        passages: bool = True,
        every_verdict: bool = False,
    ) -> None:
        """`tokens`, `passages` and `every_verdict` fill `Result.tokens`, `.passages` and `.flagged_by`."""
        self._lineup = lineup = Lineup(settings or Settings())
        self._detectors = lineup.detectors(detectors)
        self._tokens, self._passages = tokens, passages
        calibration = lineup.calibration
        self.fpr = checked_rate(fpr) if fpr is not None else calibration.fpr if calibration else DEFAULT_FPR
        self.detectors = [detector.name for detector in self._detectors]
        self.statistics = Statistics(
            lineup, (role for detector in self._detectors for role in detector.needs)
        )
        # Why no document can get a verdict, if that is so.
        self.uncalibrated = lineup.why_uncalibrated(self._detectors[0])
        self._judges = {
            detector.name: Judge(calibration, detector, self.fpr)
            for detector in self._detectors[: None if every_verdict else 1]
            if calibration and not lineup.why_uncalibrated(detector)
        }
        settled: dict[str, object] = {
            "dtype": lineup.settings.dtype,
            **lineup.role_settings(self.statistics.roles),
        }
        if "default" in self.detectors and calibration:
            settled["default"] = calibration.combination or calibration.default
        self.signature = Signature("result", settled).digest

    def score(self, documents: Iterable[Document]) -> Iterator[Result]:
        """One result for each document, in order."""
        return map(self._result, self.statistics.measure(documents))

    def seen_in(self, result: Result) -> list[str]:
        """Whether the text was among those used in "training" or in "calibration"."""
        key = short_digest(result.prose.text)
        return [use for use, keys in self._seen.items() if key in keys]

    @cached_property
    def _seen(self) -> dict[str, set[str]]:
        calibration = self._lineup.calibration
        combined = calibration.combination if calibration and "default" in self.detectors else None
        return {
            "training": self._lineup.trained_on(self.statistics.roles).union(
                combined.seen.split() if combined else ()
            ),
            "calibration": set(calibration.seen.split() if calibration and self._judges else ()),
        }

    def _result(self, measured: Measured) -> Result:
        document, prose, evidence = measured.document, measured.prose, measured.evidence
        scores: dict[str, float | None] = dict.fromkeys(self.detectors)
        if document.error:
            return Result(document, "error", self.signature, document.error, scores=scores)
        calibration = self._lineup.calibration
        reason = reason_not_to_judge(prose, calibration.languages if calibration and self._judges else None)
        if evidence is None:
            return Result(document, "undecided", self.signature, reason, scores=scores, prose=prose)
        values = {detector.name: detector.score(evidence) for detector in self._detectors}
        scores.update((name, value) for name, value in values.items() if math.isfinite(value))
        subject = subject_of(measured, evidence, calibration.group_column if calibration else None)
        findings = {} if reason else self._examine(subject, values)
        first = self._detectors[0]
        finding = findings.get(first.name)
        if finding and finding.recalled:
            finding, reason = None, _RECALLED
        result = Result(
            document,
            "not-flagged" if finding else "undecided",
            self.signature,
            None if finding else reason or self.uncalibrated or self._why_no_finding(subject),
            scores[first.name],
            finding.p_value if finding else None,
            scores,
            prose=prose,
            tokens=token_evidence(document, evidence) if self._tokens else (),
            flagged_by={name: bool(found.significant) for name, found in findings.items()},
        )
        return self._flagged(result, subject, finding) if finding and finding.significant else result

    def _examine(self, subject: Subject, values: dict[str, float]) -> dict[str, Finding]:
        return {
            name: finding
            for name, judge in self._judges.items()
            if subject.whole.words >= judge.fewest_words(subject)
            and (finding := judge.examine(subject, values[name]))
        }

    def _why_no_finding(self, subject: Subject) -> str:
        words, fewest = subject.whole.words, self._judges[self.detectors[0]].fewest_words(subject)
        if words < fewest:
            return f"The text is shorter than the calibration's: {words} words, and it needs {fewest}."
        return f"The {self.detectors[0]} detector has no score for this text."

    def _flagged(self, result: Result, subject: Subject, finding: Finding) -> Result:
        judge = self._judges[self.detectors[0]]
        ranges = judge.passages(subject, finding)
        share = sum(end - start for start, end in ranges) / subject.whole.end
        return replace(
            result,
            verdict="machine" if share >= _MACHINE_SHARE else "mixed",
            flagged_share=share,
            passages=marked_passages(result, subject.evidence, judge.detector, ranges)
            if self._passages
            else (),
        )


def score(
    documents: Iterable[Document | str],
    settings: Settings | None = None,
    detectors: Sequence[str] = (),
    fpr: float | None = None,
) -> Iterator[Result]:
    """Score documents or plain strings, in order. To score again with the same models, keep a `Scorer`."""
    if isinstance(documents, str):
        documents = [documents]
    wrapped = (Document(str(i), item) if isinstance(item, str) else item for i, item in enumerate(documents))
    return Scorer(settings, detectors, fpr).score(wrapped)
