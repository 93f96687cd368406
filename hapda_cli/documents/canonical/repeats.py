"""Keep only the first copy of a repeated passage: a model finds the second one trivially predictable."""

import re
from collections import Counter
from itertools import accumulate, groupby

from .draft import Draft, Edit, count_words

_PASSAGE_WORDS = 20
_SENTENCE_WORDS = 7
_SENTENCE_END = re.compile(r'[.!?]"? ')
_SENTENCE = re.compile(r'(.+?)(?:[.!?]"?(?: |$)|$)')


def drop_repeats(draft: Draft) -> None:
    _drop_passages(draft)
    _drop_sentences(draft)


def _drop_passages(draft: Draft) -> None:
    words = draft.text.split(" ")
    # Three words of each window rule out a repeat nearly everywhere.
    probes = list(map(hash, zip(words, words[9:], words[_PASSAGE_WORDS - 1 :], strict=False)))
    counts = Counter(probes)
    if len(counts) == len(probes):
        return
    first: dict[int, int] = {}
    repeated = bytearray(len(words))
    for at in [at for at, probe in enumerate(probes) if counts[probe] > 1]:
        window = words[at : at + _PASSAGE_WORDS]
        earlier = first.setdefault(hash(tuple(window)), at)
        if earlier < at and words[earlier : earlier + _PASSAGE_WORDS] == window:
            repeated[at : at + _PASSAGE_WORDS] = b"\1" * _PASSAGE_WORDS
    if 1 not in repeated:
        return
    starts = [0, *accumulate(len(word) + 1 for word in words)]
    edits, at = [], 0
    for is_repeat, run in groupby(repeated):
        end = at + len(list(run))
        if is_repeat:
            edits.append((starts[at] - 1, starts[end] - 1, ""))
        at = end
    _remove(draft, edits)


def _drop_sentences(draft: Draft) -> None:
    sentences = _SENTENCE_END.split(draft.text + " ")
    if len(set(sentences)) == len(sentences):
        return
    seen, edits = set(), []
    for sentence in _SENTENCE.finditer(draft.text):
        if sentence[1] in seen and count_words(sentence[1]) >= _SENTENCE_WORDS:
            edits.append((*sentence.span(), ""))
        seen.add(sentence[1])
    _remove(draft, edits)


def _remove(draft: Draft, edits: list[Edit]) -> None:
    if edits:
        draft.set_aside["repeat"] += sum(count_words(draft.text[start:end]) for start, end, _ in edits)
        draft.edit(edits)
        draft.collapse_spaces()
