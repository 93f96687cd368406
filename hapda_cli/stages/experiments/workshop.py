"""Making a study's data sets and trained weights when they are first needed, and keeping them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock

from hapda_cli.documents import CANONICAL_VERSION, read_documents
from hapda_cli.errors import InputError
from hapda_cli.files import atomic_write
from hapda_cli.records import Document, Progress, digest
from hapda_cli.stages.attack import attack
from hapda_cli.stages.experiments.selection import select
from hapda_cli.stages.experiments.study import Derived, Models, Selection, Study
from hapda_cli.stages.generate import generate
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.train_classifier import train_classifier
from hapda_cli.stages.train_pairs import train_pairs

log = logging.getLogger(__name__)

_TRAINERS: dict[str, Callable[..., Any]] = {"pairs": train_pairs, "classifiers": train_classifier}


class Workshop:
    """Each thing is named by what went into it, so a changed entry is made anew beside the old."""

    def __init__(self, study: Study, corpus: Path, folder: Path, base: Settings, progress: Progress) -> None:
        self._study, self._corpus, self._folder = study, corpus, folder
        self._base, self._progress = base, progress

    def settings(self, models: Models) -> Settings:
        base = self._base
        return replace(
            models.over(base),
            pair=self.trained("pairs", models.pair) if models.pair else base.pair,
            classifier=self.trained("classifiers", models.classifier)
            if models.classifier
            else base.classifier,
        )

    def files(self, names: Sequence[str]) -> list[Path]:
        return [path for name in names for path in self._data(name, self._study.data[name])]

    def trained(self, kind: str, name: str) -> Path:
        data, recipe = self._study.training(kind, name)
        files = self.files(data)

        def train(folder: Path) -> None:
            _TRAINERS[kind](_documents(files), folder, recipe, self._base, self._progress)

        return self._made(f"{kind}/{name}", "", [recipe, *(path.name for path in files)], train)

    def _data(self, name: str, entry: Selection | Derived) -> list[Path]:
        if isinstance(entry, Selection):
            return [self._selected(name, entry)]
        files, progress = self.files(entry.sources), self._progress
        inputs = [entry, self._base.multi_pass.seed, *(path.name for path in files)]
        if writing := entry.generate:
            # --endpoint is for rewriting; a study's generators run here.
            local = replace(self._base, multi_pass=replace(self._base.multi_pass, endpoint=None))

            def make(out: Path) -> None:
                generate(_documents(files), out, writing, local, progress)

        elif plan := entry.attack:
            against = self.settings(self._study.with_defaults(entry.against))
            inputs += [
                against.model_names(),
                *(path and path.name for path in (against.pair, against.classifier)),
            ]

            def make(out: Path) -> None:
                _write(attack(_documents(files), plan, against, progress), out)

        else:
            return files
        return [self._made(f"data/{name}", ".jsonl", inputs, make)]

    def _selected(self, name: str, selection: Selection) -> Path:
        files = sorted({path for pattern in selection.files for path in self._corpus.glob(pattern)})
        if not files:
            raise InputError(
                f"{self._corpus} has no {' or '.join(selection.files)}, which data.{name} needs."
            )

        def make(out: Path) -> None:
            if not (rows := list(select(selection, files))):
                raise InputError(f"No pair in {', '.join(selection.files)} fits data.{name}.")
            _write(rows, out)

        states = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return self._made(f"data/{name}", ".jsonl", [selection, states], make)

    def _made(self, name: str, suffix: str, inputs: list[Any], make: Callable[[Path], None]) -> Path:
        """Runs that share the folder wait for each other. A stopped one resumes under the unfinished name."""
        path = self._folder / f"{name}-{digest(repr([CANONICAL_VERSION, inputs]))[:8]}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if not path.exists():
                log.info("Making %s.", name)
                make(unfinished := path.with_name(f"unfinished-{path.name}"))
                unfinished.rename(path)
        return path


def _documents(files: Sequence[Path]) -> Iterator[Document]:
    return read_documents(files, labelled=True)


def _write(rows: Iterable[dict[str, Any]], out: Path) -> None:
    with atomic_write(out) as stream:
        stream.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
