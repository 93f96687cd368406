"""Carrying passages and tokens from the canonical text back to the original."""

import math

import numpy as np

from hapda_cli.detect.evidence import Evidence
from hapda_cli.detect.registry import Detector
from hapda_cli.documents import original_offsets
from hapda_cli.records import Array, Document, Passage, Result


def marked_passages(
    result: Result, evidence: Evidence, detector: Detector, ranges: list[tuple[int, int]]
) -> tuple[Passage, ...]:
    starts, ends = original_offsets(result.document.text)
    text, passages = result.prose.text, []
    for start, end in ranges:
        score = detector.score(evidence.within(start, end)) if detector.scores_passages else math.nan
        first, last = start + (text[start] == " "), end - 1 - (text[end - 1] == " ")
        passages.append(
            Passage(int(starts[first]), int(ends[last]), score if math.isfinite(score) else result.score or 0)
        )
    return tuple(passages)


def token_evidence(document: Document, evidence: Evidence) -> tuple[Passage, ...]:
    token_ends, values = _strongest_token_signal(evidence)
    starts, ends = original_offsets(document.text)
    firsts = np.concatenate([[0], token_ends[:-1]]).astype(int)
    return tuple(
        Passage(int(starts[first]), int(ends[end - 1]), float(value))
        for first, end, value in zip(firsts, token_ends, values, strict=False)
        if first < end
    )


def _strongest_token_signal(evidence: Evidence) -> tuple[Array, Array]:
    if "encoder" in evidence:
        return evidence["encoder"]["end"], evidence["encoder"]["evidence"]
    if "pair" in evidence:
        return evidence["pair"]["end"], evidence["pair"]["mac_logprob"] - evidence["pair"]["hum_logprob"]
    if "cross" in evidence:
        return evidence["cross"]["end"], evidence["cross"]["logprob"] - evidence["cross"]["mean"]
    if "proxy" in evidence:
        return evidence["proxy"]["end"], evidence["proxy"]["logprob"] + evidence["proxy"]["entropy"]
    return np.zeros(0, int), np.zeros(0)
