"""The experiments file: what it may say, checked before anything runs."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, TypeAdapter, ValidationError

from hapda_cli.detect.registry import DETECTORS
from hapda_cli.errors import UsageError
from hapda_cli.models.recipes import CLASSIFIER_PRESETS, PAIR_PRESETS
from hapda_cli.stages.attack import AttackPlan
from hapda_cli.stages.generate import GeneratePlan
from hapda_cli.stages.multi_pass import MultiPass
from hapda_cli.stages.settings import Settings

# It becomes part of a file's name.
Name: TypeAlias = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.-]{0,59}$")]
OneOrMore: TypeAlias = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
_PRESETS: dict[str, Mapping[str, Any]] = {"pairs": PAIR_PRESETS, "classifiers": CLASSIFIER_PRESETS}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Models(_Strict):
    """An endpoint is not among these: a file from elsewhere must not be able to send text away."""

    model: str | None = None
    scoring_model: str | None = None
    sampling_model: str | None = None
    pair: str | None = None
    classifier: str | None = None
    mask_model: str | None = None
    perturbations: int | None = None
    regenerations: int | None = None
    rewriter: str | None = None
    rewrites: int | None = None

    def over(self, base: Settings) -> Settings:
        """`model` fills the roles that are left open. Trained weights are the caller's to fill in."""
        given = self.model_dump(include=set(Models.model_fields) - {"pair", "classifier"}, exclude_none=True)
        sampling = {field.name: given.pop(field.name) for field in fields(MultiPass) if field.name in given}
        if self.model:
            given = {"scoring_model": self.model, "sampling_model": self.model} | given
        return replace(base, **given, multi_pass=replace(base.multi_pass, **sampling))


class Selection(_Strict):
    """Pairs from files."""

    files: OneOrMore
    where: dict[str, OneOrMore] = {}
    # A range of the human texts, from 0 to 1, in an order that depends on nothing else.
    part: tuple[float, float] = (0, 1)
    per_cell: PositiveInt | None = None
    # Shorter pairs are left out, and longer ones cut.
    words: tuple[PositiveInt, PositiveInt] = (50, 300)


class Derived(_Strict):
    """Other data sets joined, written anew or attacked."""

    sources: OneOrMore = Field(alias="from")
    generate: GeneratePlan | None = None
    attack: AttackPlan | None = None
    against: Models = Models()


class Column(Models):
    data: OneOrMore = []
    max_words: PositiveInt | None = None
    suffix: str = ""


class Experiment(Column):
    title: str
    detectors: OneOrMore = []
    columns: dict[str, Column] = {}
    by: str | None = None
    separation: bool = False


class Study(_Strict):
    version: Literal[1]
    title: str
    defaults: Models = Models()
    data: dict[Name, Selection | Derived]
    pairs: dict[Name, dict[str, Any]] = {}
    classifiers: dict[Name, dict[str, Any]] = {}
    experiments: dict[Name, Experiment]

    def with_defaults(self, *layers: Models) -> Column:
        """Later layers win."""
        given = (layer.model_dump(exclude_unset=True) for layer in (self.defaults, *layers))
        return Column(**{k: v for layer in given for k, v in layer.items() if k in Column.model_fields})

    def columns(self, experiment: Experiment) -> dict[str, Column]:
        columns = experiment.columns or {"AUROC": Column()}
        return {title: self.with_defaults(experiment, column) for title, column in columns.items()}

    def training(self, kind: str, name: str) -> tuple[list[str], Any]:
        """The data and recipe of a pair or a classifier. `like` starts from an entry that has no `like`."""
        entries = getattr(self, kind)
        entry = dict(entries[name])
        if "like" in entry:
            entry = _named(entries, entry.pop("like"), kind) | entry
        data = TypeAdapter(OneOrMore).validate_python(entry.pop("data", None))
        preset = _named(_PRESETS[kind], entry.pop("preset", "default"), "presets")
        return data, TypeAdapter(type(preset)).validate_python(asdict(preset) | entry, extra="forbid")


def _named(entries: Mapping[str, Any], name: object, kind: str) -> Any:
    if not isinstance(name, str) or name not in entries:
        raise UsageError(f"{name} is not among the {kind}: {', '.join(entries) or 'there are none'}.")
    return entries[name]


def _trained_in(study: Study, models: Models) -> Iterator[str]:
    for kind, name in (("pairs", models.pair), ("classifiers", models.classifier)):
        if name and _named(getattr(study, kind), name, kind):
            yield from study.training(kind, name)[0]


def _check(study: Study) -> None:
    needs: dict[str, list[str]] = {}
    for name, entry in study.data.items():
        if isinstance(entry, Derived):
            if entry.generate and entry.attack:
                raise UsageError(f"data.{name} has both generate and attack.")
            against = _trained_in(study, study.with_defaults(entry.against)) if entry.attack else ()
            needs[name] = [*entry.sources, *against]
    used = [name for names in needs.values() for name in names]
    used += [
        data for kind in _PRESETS for one in getattr(study, kind) for data in study.training(kind, one)[0]
    ]
    for name, experiment in study.experiments.items():
        for detector in experiment.detectors:
            _named({"default": None, **DETECTORS}, detector, "detectors")
        for column in study.columns(experiment).values():
            if not column.data or not (experiment.detectors or experiment.separation) or name == "report":
                raise UsageError(f"experiments.{name} needs data, detectors, and a name other than report.")
            if column.suffix:
                _named(DETECTORS, f"likelihood{column.suffix}", "detectors")
            column.over(Settings())
            used += [*column.data, *_trained_in(study, column)]
    for name in used:
        _named(study.data, name, "data sets")
    TopologicalSorter(needs).prepare()


def read_study(path: Path) -> Study:
    try:
        study = Study.model_validate(tomllib.loads(path.read_text("utf-8-sig")), extra="forbid")
        _check(study)
    except ValidationError as error:
        # Of a union's failures, the deepest is that of the kind that was meant.
        first = max(error.errors(), key=lambda one: (len(one["loc"]), one["type"] != "missing"))
        raise UsageError(f"{path}: {'.'.join(map(str, first['loc'])) or 'data'}: {first['msg']}.") from error
    except CycleError as error:
        raise UsageError(f"{path}: the data set {error.args[1][0]} is made from itself.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error
    return study
