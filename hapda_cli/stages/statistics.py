"""Each document's statistics: from the cache, and from the models for whatever the cache lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from hapda_cli.detect.evidence import Evidence
from hapda_cli.documents import canonicalise
from hapda_cli.models.passes import Pass
from hapda_cli.records import Document, Prose, Signature, Stats, digest
from hapda_cli.stages.cache import Recent, open_cache
from hapda_cli.stages.lineup import NETWORK, Lineup
from hapda_cli.stages.settings import DTYPES
from hapda_cli.stages.streaming import chunks

if TYPE_CHECKING:
    from hapda_cli.models.engine import Engine


@dataclass(frozen=True, slots=True)
class Measured:
    document: Document
    prose: Prose
    # None if there was no text to run.
    evidence: Evidence | None


class Statistics:
    def __init__(self, lineup: Lineup, roles: Iterable[str]) -> None:
        self._lineup = lineup
        self.roles = list(dict.fromkeys(roles))
        self._passes = {role: lineup.pass_for(role) for role in self.roles if role != NETWORK}
        self._constant = {NETWORK: lineup.network} if NETWORK in self.roles else {}
        self._cache = Recent() if lineup.settings.no_cache else open_cache(lineup.settings)
        # Left to hapda, the precision may be any that is cached: finding this machine's would import torch.
        precisions = DTYPES if lineup.settings.dtype == "auto" else [lineup.settings.dtype]
        self._signatures = {
            (wanted, precision): Signature(wanted.kind, {**lineup.pass_settings(wanted), "dtype": precision})
            for wanted in self._passes.values()
            for precision in precisions
        }

    @cached_property
    def engine(self) -> Engine:
        from hapda_cli.models.engine import Engine
        from hapda_cli.models.runtime import choose_runtime

        settings = self._lineup.settings
        return Engine(
            choose_runtime(settings.device, settings.dtype, settings.four_bit), self._passes.values()
        )

    def measure(self, documents: Iterable[Document]) -> Iterator[Measured]:
        """Every document in order, each as soon as it and those before it are ready."""
        prepared = (
            (document, canonicalise("" if document.error else document.text)) for document in documents
        )
        for chunk in chunks(prepared, size=lambda item: len(item[0].text)):
            evidence = self.of_texts([prose.text for _, prose in chunk])
            for (document, prose), found in zip(chunk, evidence, strict=True):
                yield Measured(document, prose, found)

    def of_texts(self, texts: list[str]) -> Iterator[Evidence | None]:
        """The evidence on some canonical texts. A text that occurs twice is run once."""
        keys = [digest(text) for text in texts]
        unique = {key: text for key, text in zip(keys, texts, strict=True) if text}
        known = self._look_up(list(unique))
        missing = {
            key: text for key, text in unique.items() if any(key not in rows for rows in known.values())
        }
        for key in keys:
            if key in missing:
                self._compute(self._take_step(missing), known)
            if key in unique:
                yield Evidence(
                    {role: known[wanted][key] for role, wanted in self._passes.items()} | self._constant
                )
            else:
                yield None

    def _look_up(self, keys: list[str]) -> dict[Pass, dict[str, Stats]]:
        known: dict[Pass, dict[str, Stats]] = {wanted: {} for wanted in self._passes.values()}
        if keys and known:
            found = self._cache.read(list(self._signatures.values()), keys)
            for (wanted, _), rows in zip(self._signatures, found, strict=True):
                known[wanted] = rows | known[wanted]
        return known

    def _take_step(self, missing: dict[str, str]) -> dict[str, str]:
        """Remove and return the next texts to run before the cache is written again."""
        step, characters = {}, 0
        while missing and characters < self.engine.step_characters:
            key = next(iter(missing))
            step[key] = missing.pop(key)
            characters += len(step[key])
        return step

    def _compute(self, texts: dict[str, str], known: dict[Pass, dict[str, Stats]]) -> None:
        lacking: dict[tuple[Pass, ...], list[str]] = defaultdict(list)
        for key in texts:
            lacking[tuple(wanted for wanted, rows in known.items() if key not in rows)].append(key)
        for passes, keys in lacking.items():
            for wanted, stats in self.engine.run(passes, [texts[key] for key in keys]).items():
                rows = dict(zip(keys, stats, strict=True))
                known[wanted].update(rows)
                self._cache.write(self._signatures[wanted, self.engine.runtime.precision], rows)
