"""The canonical text: the same words give the same single line of prose, however they were saved."""

import re

from hapda_cli.records import Array, Prose

from .characters import unify_characters
from .draft import Draft, TracedDraft, count_words
from .hyphens import rejoin_words
from .inline import strip_markup, unify_punctuation
from .lines import keep_prose_lines
from .pages import remove_page_furniture
from .repeats import drop_repeats

# Part of every signature. Raise it with any change to the rules: models and calibrations depend on them.
CANONICAL_VERSION = 1

_MOST_PASSES = 8
# Thai, kana and Han are written without spaces, at about two characters a word.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2}")


def canonicalise(text: str) -> Prose:
    """The prose of a text, on one line and without formatting."""
    draft = _revise(Draft(text))
    words = count_words(draft.text) + (0 if draft.text.isascii() else len(_UNSPACED.findall(draft.text)))
    set_aside = {kind: count for kind, count in draft.set_aside.items() if count}
    return Prose(draft.text, words, set_aside, draft.disguised)


def original_offsets(text: str) -> tuple[Array, Array]:
    """Where in `text` each character of its canonical text starts and ends."""
    import numpy as np

    draft = TracedDraft(text)
    _revise(draft)
    return np.array(draft.starts, dtype=np.int64), np.array(draft.ends, dtype=np.int64)


def _revise(draft: Draft) -> Draft:
    # Removing one mark can lay bare another, so the rules run until the text stands still.
    for _ in range(_MOST_PASSES):
        before = draft.text
        unify_characters(draft)
        remove_page_furniture(draft)
        keep_prose_lines(draft)
        rejoin_words(draft)
        draft.collapse_spaces()
        strip_markup(draft)
        unify_punctuation(draft)
        drop_repeats(draft)
        if draft.text == before:
            break
    return draft
