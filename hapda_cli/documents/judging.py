"""Know when not to judge."""

import re
from collections.abc import Sequence

from hapda_cli.records import Prose

FEWEST_WORDS = 50

# Frequent in English and rare as words of any other language. They make up a third of ordinary English.
_ENGLISH = frozenset(
    """the and of to that it with this they from have has had are were be been not but you your she his
    their them there which who what when would could should can our its or at by about more than into
    these those some because out up if how other only just like very many such people""".split()  # noqa: SIM905
)
_SURELY_ENGLISH = 0.18
_SAMPLE_CHARACTERS = 3000
_NOT_PROSE = {"code": "code", "table": "tables", "outline": "lists or headings", "url": "links"}
_NOT_WRITING = re.compile(r"[0-9{}\[\]<>=+*/\\|_^$#@~]+")
_MOST_SYMBOLS = 0.25


def language_of(canonical: str) -> str:
    """The ISO 639 code of the text's main language."""
    sample = _sample(canonical)
    words = sample.lower().split()
    if sum(map(_ENGLISH.__contains__, words)) > _SURELY_ENGLISH * max(len(words), len(sample) / 8):
        return "en"
    import py3langid

    return py3langid.classify(sample.lower())[0]


def reason_not_to_judge(prose: Prose, languages: Sequence[str] | None) -> str | None:
    """Why no verdict can be given, in plain words. `languages` are those covered, or None for any."""
    other = {name: prose.set_aside[kind] for kind, name in _NOT_PROSE.items() if kind in prose.set_aside}
    if sum(other.values()) > prose.words:
        return f"The text is not mostly prose: much of it is {max(other, key=other.__getitem__)}."
    if not prose.words:
        return "The text holds no prose." if prose.set_aside else "The text is empty."
    if prose.words < FEWEST_WORDS:
        once = ", counting repeated passages once" if "repeat" in prose.set_aside else ""
        return f"The text is too short to judge: {prose.words} of the {FEWEST_WORDS} words needed{once}."
    sample = _sample(prose.text)
    if sum(map(len, _NOT_WRITING.findall(sample))) > _MOST_SYMBOLS * len(sample):
        return "The text is not mostly prose: much of it is numbers or symbols."
    if languages is not None and (language := language_of(prose.text)) not in languages:
        return (
            f"The text seems to be in a language ({language}) that the calibration does not cover "
            f"({', '.join(languages)})."
        )
    return None


def _sample(text: str) -> str:
    """Ten stretches from all through a long text, so that an abstract in another language does not decide."""
    if len(text) <= _SAMPLE_CHARACTERS:
        return text
    return " ".join(text[at : at + _SAMPLE_CHARACTERS // 10] for at in range(0, len(text), len(text) // 10))
