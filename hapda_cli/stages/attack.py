"""Attacked copies of texts, in a layout that `report` slices by attack."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from random import Random
from typing import TYPE_CHECKING, Any

from hapda_cli.errors import InputError, UsageError
from hapda_cli.evaluate.attacks import BY_MODEL, BY_RULE, GREEDY, greedy, raid
from hapda_cli.evaluate.attacks.greedy import Answer, Outcome
from hapda_cli.evaluate.attacks.words import content_spans
from hapda_cli.models.hub import ROBERTA, identify
from hapda_cli.models.passes import ModelPass
from hapda_cli.models.writing import Decoding, Request, seed_of, tokens_for
from hapda_cli.records import Document, Progress, group_of, no_progress
from hapda_cli.stages.score import Scorer
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.writing import Writing, new_engine

if TYPE_CHECKING:
    from hapda_cli.models.engine import Engine
    from hapda_cli.models.synonyms import Thesaurus

log = logging.getLogger(__name__)

_GROUPS = {"raid": (*BY_RULE, *BY_MODEL), "all": (*BY_RULE, *BY_MODEL, *GREEDY)}
_KEPT_FIELDS = ("domain", "generator", "kind", "prompt")
_AT_ONCE = 128
_PARAPHRASE = "Paraphrase this text, and reply with the paraphrase alone:\n\n"


@dataclass(frozen=True, kw_only=True)
class AttackPlan:
    """The fields are the options of `hapda attack`."""

    attacks: Sequence[str] = BY_RULE
    detector: str = "default"
    fpr: float | None = None
    budget: int = 200
    humans: bool = False
    synonym_model: str = ROBERTA

    def __post_init__(self) -> None:
        if unknown := [name for name in self.names if name not in _GROUPS["all"]]:
            choices = ", ".join([*_GROUPS["all"], *_GROUPS])
            raise UsageError(f"There is no attack named {unknown[0]}: choose from {choices}.")
        if self.budget < 2:
            raise UsageError("--budget is at least 2 queries.")

    @property
    def names(self) -> list[str]:
        names = (name.lower().replace("-", "_") for name in self.attacks)
        return list(dict.fromkeys(one for name in names for one in _GROUPS.get(name, (name,))))


def attack(
    documents: Iterable[Document],
    plan: AttackPlan,
    settings: Settings | None = None,
    progress: Progress = no_progress,
) -> Iterator[dict[str, Any]]:
    """Every text as it came, with the attack `none`, and the attacked copies of those that are not human."""
    attacker, remaining, done = _Attacker(plan, settings or Settings()), iter(documents), 0
    while chunk := list(islice(remaining, _AT_ONCE)):
        for document in chunk:
            if document.error:
                raise InputError(document.error)
            yield _row(document, "none", document.text)
        for name in plan.names:
            progress(done, None, name)
            humans = plan.humans and name not in GREEDY
            targets = [d for d in chunk if d.text.strip() and (humans or d.label != "human")]
            for document, outcome in zip(
                targets, attacker.apply(name, [d.text for d in targets]), strict=True
            ):
                yield _row(document, name, outcome.text) | {"queries": outcome.queries}
        done += len(chunk)


def _row(document: Document, name: str, text: str) -> dict[str, Any]:
    """RAID's columns, in which `source_id` keeps a text and its copies in one group."""
    earlier = document.fields.get("attack")
    return {
        "id": document.id if name == "none" else f"{document.id}/{name}",
        "source_id": group_of(document),
        **({"label": document.label} if document.label else {}),
        "attack": "+".join(str(one) for one in (earlier, name) if one not in (None, "", "none")) or "none",
        **{field: str(document.fields[field]) for field in _KEPT_FIELDS if document.fields.get(field)},
        "generation": text,
    }


class _Attacker:
    """Loads each model when an attack first needs it."""

    def __init__(self, plan: AttackPlan, settings: Settings) -> None:
        self._plan, self._settings = plan, settings

    def apply(self, name: str, texts: list[str]) -> list[Outcome]:
        seeds = [seed_of(self._settings.multi_pass.seed, name, text) for text in texts]
        if name in GREEDY and texts:
            recipe = (
                greedy.deepwordbug()
                if name == "deepwordbug"
                else greedy.textbugger(self._thesaurus.neighbours)
            )
            budget = self._plan.budget
            searches = [
                greedy.search(t, recipe, budget, Random(s)) for t, s in zip(texts, seeds, strict=True)
            ]
            return greedy.in_step(searches, self._ask)
        return [Outcome(text, 0) for text in self._change(name, texts, seeds)] if texts else []

    def _change(self, name: str, texts: list[str], seeds: list[int]) -> list[str]:
        match name:
            case "paraphrase":
                return self._paraphrase(texts, seeds)
            case "synonym":
                return [
                    raid.synonym(text, self._thesaurus.fills(text, content_spans(text))) for text in texts
                ]
            case "perplexity_misspelling":
                proxy = ModelPass(identify(self._settings.model_names()[0]))
                return list(map(raid.perplexity_misspelling, texts, self._engine.run([proxy], texts)[proxy]))
        return list(map(getattr(raid, name), texts, map(Random, seeds)))

    def _paraphrase(self, texts: list[str], seeds: list[int]) -> list[str]:
        """A part that gets no reply stays as it was."""
        parts = [raid.in_threes(text) for text in texts]
        requests = [
            Request(_PARAPHRASE + part, tokens_for(len(part.split())), seed_of(seed, part))
            for own, seed in zip(parts, seeds, strict=True)
            for part in own
        ]
        replies = self._writing.replies(requests, Decoding(top_p=0.75))
        return [" ".join(next(replies).strip() or part for part in own) for own in parts]

    def _ask(self, texts: list[str]) -> list[Answer]:
        results = self._scorer.score(Document("", text) for text in texts)
        return [Answer(math.inf if r.score is None else r.score, r.verdict == "not-flagged") for r in results]

    @cached_property
    def _scorer(self) -> Scorer:
        # The queries are texts that nobody will score again.
        settings = replace(self._settings, no_cache=True)
        scorer = Scorer(settings, [self._plan.detector], self._plan.fpr, passages=False)
        if scorer.uncalibrated:
            log.info("%s So the search lowers each score as far as its limits allow.", scorer.uncalibrated)
        return scorer

    @cached_property
    def _engine(self) -> Engine:
        return new_engine(self._settings)

    @cached_property
    def _writing(self) -> Writing:
        own = self._settings.multi_pass
        return Writing(own.served(own.rewriter, "--rewriter") or identify(own.rewriter_name), self._settings)

    @cached_property
    def _thesaurus(self) -> Thesaurus:
        from hapda_cli.models.synonyms import Thesaurus

        return Thesaurus(identify(self._plan.synonym_model), replace(self._engine.runtime, four_bit=False))
