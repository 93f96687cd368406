from pathlib import Path

import pytest

from hapda_cli.documents import canonicalise, language_of, reason_not_to_judge

ESSAY = (Path(__file__).parent / "fixtures" / "essay.md").read_text(encoding="utf-8")
DUTCH = (
    "De veerboot vertrok voor zonsopgang en niemand op de kade zwaaide. Het was koud, of het leek zo, want "
    "de wind kwam uit het noorden. In de kajuit had de kapitein koffie gezet voor wie er trek in had. Tegen "
    "de middag sloeg het weer om en moesten we terug naar de haven, waar het café al dicht was."
)


def reason(text, languages=("en",)):
    return reason_not_to_judge(canonicalise(text), languages)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n\u200b", "empty"),
        (" ".join(ESSAY.split()[10:59]), "49 of the 50 words"),
        ("The boat was late again that day. " * 40, "repeated passages once"),
        ("\n".join(f"total_{n} = add(total, {n})" for n in range(60)), "much of it is code"),
        ("\n".join(f"- Topic number {n}" for n in range(60)), "much of it is lists"),
        (" ".join(f"{n * 37} m" for n in range(100)), "numbers or symbols"),
        (DUTCH, "(nl)"),
        ("".join(f"渡轮在第{n}天黎明前离开了码头而且没有人挥手告别。" for n in "一二三四五六"), "(zh)"),
    ],
)
def test_the_reason_names_the_cause(text, cause):
    assert cause in reason(text)


def test_ordinary_prose_is_judged():
    assert reason(ESSAY) is None
    assert reason(" ".join(ESSAY.split()[10:60])) is None


def test_a_covered_language_is_judged():
    assert reason(DUTCH, ["en", "nl"]) is None
    assert reason(DUTCH, None) is None


def test_the_shortcut_for_english_agrees_with_the_library():
    import py3langid

    for text in (DUTCH, *(part for part in ESSAY.split("\n\n") if len(part) > 200)):
        assert language_of(text) == py3langid.classify(text)[0]
