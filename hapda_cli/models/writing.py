"""What is asked of a model that writes, whether it runs here or behind an endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from hapda_cli.errors import UsageError
from hapda_cli.records import digest


@dataclass(frozen=True)
class Decoding:
    # 0 always takes the likeliest token.
    temperature: float = 1.0
    top_p: float = 1.0
    # 0 keeps every token.
    top_k: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.temperature <= 100 and 0 < self.top_p <= 1 and self.top_k >= 0):
            raise UsageError("--temperature is from 0 to 100, --top-p above 0 and at most 1, --top-k from 0.")


@dataclass(frozen=True)
class Request:
    prompt: str
    max_tokens: int
    seed: int
    # Whether the prompt is an instruction to answer. Otherwise it is a text to continue.
    chat: bool = True


class Writer(Protocol):
    def write(self, requests: Sequence[Request], decoding: Decoding) -> list[str]:
        """A reply to each request, empty where the model gave none."""


def seed_of(*parts: object) -> int:
    """A seed from a text and what is being done to it, so that no other text has a say in it."""
    return int(digest(repr(parts)), 16) % 2**31


def tokens_for(words: int) -> int:
    """Enough tokens for that many words of ordinary prose."""
    return words * 3 // 2 + 16
