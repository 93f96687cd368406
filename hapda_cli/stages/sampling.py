"""Drawing training batches, so that source, length, position and typing slips say nothing about the label."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from random import Random
from typing import TypeVar

from hapda_cli.records import Example, Pair
from hapda_cli.stages.training_data import TrainingText

T = TypeVar("T")

_SENTENCE_START = re.compile(r"""(?<=[.?!]) (?=["A-Z])""")
_WORDS_PER_TOKEN = 0.75
# An edit keeps much of its human original, and would teach the models to flag polished human prose.
_KIND_WEIGHTS = {"edited": 0.4}
_MISTYPED_SHARE = 0.12
_SPLICED_SHARE = 0.2
_SHORT_WORDS = (25, 80)


def in_epochs(items: Sequence[T], size: int, seed: int) -> Callable[[int], list[T]]:
    """Each item once an epoch, in a new order each time."""
    steps = -(-len(items) // size)
    shuffled = lru_cache(1)(lambda epoch: Random(f"{seed} {epoch}").sample(items, len(items)))
    return lambda step: shuffled(step // steps)[step % steps * size :][:size]


class Pool:
    """Texts of one label. A stratum is drawn in proportion to the square root of its size."""

    def __init__(self, texts: Sequence[TrainingText]) -> None:
        self.texts = texts
        sizes = Counter(text.stratum for text in texts)
        self._weights = list(
            accumulate(_KIND_WEIGHTS.get(t.kind, 1) / sizes[t.stratum] ** 0.5 for t in texts)
        )

    def draw(self, random: Random) -> TrainingText:
        return random.choices(self.texts, cum_weights=self._weights)[0]


def crop(text: str, words: int, random: Random) -> list[str]:
    """At most that many words, from the start of a random sentence."""
    starts = [0, *(match.end() for match in _SENTENCE_START.finditer(text))]
    start = random.choice([s for s in starts if s == 0 or text.count(" ", s) >= words])
    return text[start:].split()[:words]


def mistyped(words: list[str], random: Random) -> list[str]:
    rate = random.uniform(0.01, 0.08)
    return [_slip(word, random) if len(word) > 1 and random.random() < rate else word for word in words]


def _slip(word: str, random: Random) -> str:
    at = random.randrange(len(word) - 1)
    before, first, second, after = word[:at], word[at], word[at + 1], word[at + 2 :]
    swapped, dropped, doubled = second + first, first, first + first + second
    return random.choice(
        [*(before + middle + after for middle in (swapped, dropped, doubled)), word[0].swapcase() + word[1:]]
    )


class Augmenter:
    def __init__(self, texts: Sequence[TrainingText], max_tokens: int, pair_unpaired: bool = True) -> None:
        self._most_words = int(max_tokens * _WORDS_PER_TOKEN)
        self._humans = Pool([text for text in texts if text.label == "human"])
        self._machines = Pool([t for t in texts if t.label == "machine" and (pair_unpaired or t.counterpart)])

    def _length(self, random: Random) -> int:
        return random.choice([self._most_words, random.randint(min(40, self._most_words), self._most_words)])

    def pair(self, random: Random, words: int | None = None) -> Pair:
        """A machine text with its counterpart, or else with any human text, cut to one length."""
        machine = self._machines.draw(random)
        human = machine.counterpart or self._humans.draw(random).text
        sides = [human[machine.continued :] or human, machine.text[machine.continued :]]
        if any(side.count(" ") < len(side) / 25 for side in sides):  # A script with no spaces to crop at.
            characters = max(1, min(map(len, sides)))
            return Pair(sides[0][:characters], sides[1][:characters], machine.prompt)
        length = min(words or self._length(random), *(max(1, side.count(" ")) for side in sides))
        crops = [crop(side, length, random) for side in sides]
        if random.random() < _MISTYPED_SHARE:
            crops = [mistyped(words, random) for words in crops]
        return Pair(" ".join(crops[0]) or human, " ".join(crops[1]), machine.prompt)

    def batch(self, random: Random, size: int, short_share: float) -> list[Example]:
        """Shortest first, so that little is padded. A short batch is all of one length."""
        short = short_share and random.random() < short_share
        words = min(random.randint(*_SHORT_WORDS), self._most_words) if short else None
        examples = [example for _ in range(-(-size // 2)) for example in self.examples(random, words)]
        return sorted(examples, key=lambda example: len(example.text))

    def examples(self, random: Random, words: int | None = None) -> list[Example]:
        """A human and a machine example, or two that change author at a sentence boundary."""
        pair = self.pair(random, words)
        if random.random() >= _SPLICED_SHARE:
            return [Example(pair.human), Example(pair.machine, 0, len(pair.machine))]
        (human_head, human_tail), (machine_head, machine_tail) = (
            _halves(t, random) for t in (pair.human, pair.machine)
        )
        first, second = human_head + machine_tail, machine_head + human_tail
        return [Example(first, len(human_head), len(first)), Example(second, 0, len(machine_head))]


def _halves(text: str, random: Random) -> tuple[str, str]:
    cut = random.choice([match.start() for match in _SENTENCE_START.finditer(text)] or [len(text)])
    return text[:cut], text[cut:]
