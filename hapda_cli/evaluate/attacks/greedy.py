"""DeepWordBug and TextBugger: edit the words that matter most to a detector, until it stops flagging."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from random import Random
from string import ascii_letters
from typing import NamedTuple, TypeAlias

from rapidfuzz.distance import Levenshtein

from hapda_cli.evaluate.attacks.raid import HOMOGLYPHS
from hapda_cli.evaluate.attacks.words import Span, cased_like, content_spans, edited, word_spans

_MOST_CHARACTER_EDITS = 30
# In place of TextBugger's bound on sentence-encoder similarity.
_MOST_EDITED_SHARE = 0.2
_LOOKALIKES = {**HOMOGLYPHS, "l": "1", "o": "0", "a": "@"}


class Answer(NamedTuple):
    # Infinite where the detector has none, so that no attack succeeds by making a text unreadable.
    score: float
    # Whether a verdict was given and was no flag. Without a calibration that is never so.
    passes: bool


class Outcome(NamedTuple):
    text: str
    queries: int


# Yields texts to score, and is sent the answers.
Search: TypeAlias = Generator[list[str], list[Answer], Outcome]


@dataclass(frozen=True)
class Recipe:
    # What stands in for a word while its importance is measured.
    blank: str
    bugs: Callable[[str, Random], list[str]]
    allows: Callable[[str, dict[Span, str]], bool]


def _swapped(word: str, at: int) -> str:
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]


def _replaced(word: str, at: int, new: str, removed: int = 1) -> str:
    return word[:at] + new + word[at + removed :]


def deepwordbug() -> Recipe:
    def bugs(word: str, random: Random) -> list[str]:
        return [
            _swapped(word, random.randrange(len(word) - 1)),
            _replaced(word, random.randrange(len(word)), ""),
            _replaced(word, random.randrange(len(word)), random.choice(ascii_letters)),
            _replaced(word, random.randrange(len(word)), random.choice(ascii_letters), removed=0),
        ]

    def allows(text: str, edits: dict[Span, str]) -> bool:
        distances = (Levenshtein.distance(text[start:end], new) for (start, end), new in edits.items())
        return sum(distances) <= _MOST_CHARACTER_EDITS

    return Recipe("[UNK]", bugs, allows)


def textbugger(neighbours: Callable[[str], list[str]]) -> Recipe:
    def bugs(word: str, random: Random) -> list[str]:
        found = [_replaced(word, random.randrange(1, len(word)), " ", removed=0)]
        if len(word) > 2:
            found.append(_replaced(word, random.randrange(1, len(word) - 1), ""))
        if len(word) > 3:
            found.append(_swapped(word, random.randrange(1, len(word) - 2)))
        if places := [at for at, letter in enumerate(word) if letter in _LOOKALIKES]:
            at = random.choice(places)
            found.append(_replaced(word, at, _LOOKALIKES[word[at]][0]))
        return found + [cased_like(word, other) for other in neighbours(word.lower())]

    return Recipe("", bugs, lambda text, edits: len(edits) <= _MOST_EDITED_SHARE * len(word_spans(text)))


def search(text: str, recipe: Recipe, budget: int, random: Random) -> Search:
    """Ranking the words takes at most half the budget. Those it cannot reach come last."""
    (best,) = yield [text]
    if best.passes or math.isinf(best.score):
        return Outcome(text, 1)
    spans = content_spans(text)
    random.shuffle(spans)
    ranked = spans[: (budget - 1) // 2]
    without = yield [edited(text, {span: recipe.blank}) for span in ranked]
    score_without = {span: answer.score for span, answer in zip(ranked, without, strict=True)}
    spent, edits = 1 + len(ranked), dict[Span, str]()
    for span in sorted(spans, key=lambda span: score_without.get(span, math.inf)):
        if best.passes or spent == budget:
            break
        word = text[slice(*span)]
        options = (edits | {span: bug} for bug in dict.fromkeys(recipe.bugs(word, random)) if bug != word)
        allowed = [option for option in options if recipe.allows(text, option)][: budget - spent]
        answers = yield [edited(text, option) for option in allowed]
        spent += len(allowed)
        for option, answer in zip(allowed, answers, strict=True):
            if (not answer.passes, answer.score) < (not best.passes, best.score):
                best, edits = answer, option
    return Outcome(edited(text, edits), spent)


def in_step(searches: Sequence[Search], ask: Callable[[list[str]], list[Answer]]) -> list[Outcome]:
    """Run the searches side by side, so that each round of queries is one batch."""
    waiting = {index: next(one) for index, one in enumerate(searches)}
    outcomes: dict[int, Outcome] = {}
    while waiting:
        answers = iter(ask([text for texts in waiting.values() for text in texts]))
        for index, texts in list(waiting.items()):
            try:
                waiting[index] = searches[index].send([next(answers) for _ in texts])
            except StopIteration as stopped:
                outcomes[index] = stopped.value
                del waiting[index]
    return [outcomes[index] for index in range(len(searches))]
