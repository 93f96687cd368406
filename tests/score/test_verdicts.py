from dataclasses import replace

import pytest

from hapda_cli.errors import UsageError
from hapda_cli.records import Document
from hapda_cli.stages.score import Scorer, score
from tests import tiny


def test_machine_text_is_flagged_and_human_text_is_not(settings):
    machine, human = score([tiny.machine(9001), tiny.human(9001)], settings)
    assert (machine.verdict, human.verdict) == ("machine", "not-flagged")
    assert machine.p_value <= 0.01 < human.p_value
    assert machine.score == machine.scores["default"] > human.score
    assert None not in machine.scores.values()
    assert {"likelihood+hapda-m", "binoculars", "dcbu", "lastde"} <= machine.scores.keys()


@pytest.mark.parametrize("before", [0, 600, 1200])
def test_a_machine_passage_is_marked_in_the_original(settings, before):
    parts = [
        tiny.human(1, before) if before else "",
        tiny.machine(2, 300),
        tiny.human(3, 1200 - before) if before < 1200 else "",
    ]
    head, passage, tail = (part.replace(". ", ".  \r\n") for part in parts)
    text = f"{head}\n\n{passage}\n\n{tail}"
    (result,) = score([text], settings, ["default"])
    assert result.verdict == "mixed"
    (found,) = result.passages
    assert (found.start, found.end) == pytest.approx((len(head) + 2, len(head) + 2 + len(passage)), abs=200)
    assert text[found.start].isupper()
    assert text[found.end - 1] == "."
    assert 0.2 < result.flagged_share < 0.35


def test_a_detector_without_token_evidence_marks_whole_windows(settings):
    from hapda_cli.stages.calibrate import calibrate

    humans = [Document(str(seed), tiny.human(seed, 150)) for seed in range(3000, 3110)]
    calibrate(humans, settings, ["preference"]).save(settings.cache / "preference.json")
    head, passage = tiny.human(1, 700), tiny.machine(2, 700)
    (result,) = score(
        [f"{head} {passage}"], replace(settings, calibration=settings.cache / "preference.json"), ["default"]
    )
    assert result.verdict == "mixed"
    assert len(head) / 2 < result.passages[-1].start < len(head) + 800
    assert result.passages[-1].end == len(head) + 1 + len(passage)


def test_what_cannot_be_judged_is_undecided_and_keeps_its_scores(settings):
    documents = ["", tiny.machine(1, 20), Document("broken", "", error="broken.pdf is damaged.")]
    empty, short, broken = score(documents, settings)
    assert (empty.verdict, empty.score) == ("undecided", None)
    assert (short.verdict, short.p_value) == ("undecided", None)
    assert short.score is not None
    assert "50" in short.reason
    assert (broken.verdict, broken.reason) == ("error", "broken.pdf is damaged.")


def test_an_uncalibrated_detector_gives_scores_but_no_verdict(settings):
    (result,) = score([tiny.machine(1)], settings, ["lrr"])
    assert result.verdict == "undecided"
    assert "No calibration covers lrr" in result.reason
    assert result.score == result.scores["lrr"] is not None


def test_a_calibration_for_other_models_is_refused_by_name(settings, models):
    with pytest.raises(UsageError, match=r"sampling model .*second.* there, .*base.* here"):
        Scorer(replace(settings, sampling_model=models["base"]))


def test_another_dtype_is_no_mismatch_and_gives_the_same_verdicts(settings):
    texts = [write(seed) for seed in range(9100, 9105) for write in (tiny.human, tiny.machine)]
    exact, rounded = (
        list(score(texts, replace(settings, dtype=d), ["default"])) for d in ("float32", "bfloat16")
    )
    assert [result.verdict for result in rounded] == [result.verdict for result in exact]
    assert [result.score for result in rounded] != [result.score for result in exact]


def test_a_rate_beyond_the_sample_is_refused_with_the_number_needed(settings):
    with pytest.raises(UsageError, match=r"at least 999 .* has 220"):
        Scorer(settings, fpr=0.001)
