"""The same scorer on Ray Data. This process reads the input and writes the output; actors hold the models.

Ray Data cannot read from a generator here, so batches wait in a `Feed` and their numbers go through
the dataset. A batch stays there until its results are back, so Ray can retry a lost worker's task.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import orjson

from hapda_cli.errors import HapdaError, UsageError
from hapda_cli.records import Document, Passage, Prose, Result
from hapda_cli.stages.cache import named_folder
from hapda_cli.stages.ray_cluster import connected, require_ray, share_out
from hapda_cli.stages.ray_feed import Sender
from hapda_cli.stages.score import Scorer
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.streaming import chunks

log = logging.getLogger(__name__)

_BATCHES_A_WORKER = 4


class RayScorer(Scorer):
    """`address` is that of a running cluster, or `local` for one that lasts for one call of `score`."""

    def __init__(
        self,
        settings: Settings | None = None,
        detectors: Sequence[str] = (),
        fpr: float | None = None,
        *,
        address: str = "local",
        workers: int | None = None,
        **options: bool,
    ) -> None:
        require_ray()
        super().__init__(settings, detectors, fpr, **options)
        self._settings = _portable(settings or Settings())
        self._recipe = {"settings": self._settings, "detectors": detectors, "fpr": fpr, **options}
        self._address, self._workers = address, workers

    def score(self, documents: Iterable[Document]) -> Iterator[Result]:
        with connected(self._address):
            import ray

            try:
                yield from self._score_on_ray(documents)
            except ray.exceptions.RayError as error:
                cause = str(error).strip().rpartition("\n")[2].rstrip(".")
                raise HapdaError(f"The run on Ray broke ({cause}); the same command continues it.") from error

    def _score_on_ray(self, documents: Iterable[Document]) -> Iterator[Result]:
        workers, resources = share_out(self._workers, self._settings.device)
        batches = chunks(
            documents, lambda document: len(document.text), 512 if "num_gpus" in resources else 64
        )
        with closing(Sender(batches, workers * _BATCHES_A_WORKER)) as sender:
            answers = _answers(sender.feed, self._recipe, workers, resources)
            for answer in _in_order(answers):
                for level, note in answer["notes"]:
                    log.log(level, "%s", note)
                if "error" in answer:
                    raise (UsageError if answer["usage"] else HapdaError)(answer["error"])
                for document, fields in zip(sender.settle(answer["number"]), answer["results"], strict=True):
                    if fields["signature"] != self.signature:
                        raise HapdaError("A Ray worker has other models or another hapda than this machine.")
                    yield _result(document, fields)
            sender.check()


def _portable(settings: Settings) -> Settings:
    """Workers have another working folder and environment."""
    named: dict[str, Any] = vars(settings) | {"cache": named_folder(settings)}
    paths = {
        name: Path(named[name]).absolute()
        for name in ("pair", "classifier", "calibration", "cache")
        if named[name]
    }
    models = {
        name: str(Path(named[name]).absolute())
        for name in ("model", "scoring_model", "sampling_model", "encoder")
        if named[name] and Path(named[name]).is_dir()
    }
    changes: dict[str, Any] = paths | models
    return replace(settings, **changes)


def _answers(feed: Any, recipe: dict[str, Any], workers: int, resources: dict[str, float]) -> Iterator[Any]:
    import ray

    def numbers(_: Any) -> Iterator[dict[str, list[int]]]:
        for number in count():
            if not ray.get(feed.exists.remote(number)):
                return
            yield {"number": [number]}

    context = ray.data.DataContext.get_current().copy()
    # A block for each row, or Ray would collect numbers that stand for hours of work into one task.
    context.target_max_block_size = context.target_min_block_size = 1
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    with ray.data.DataContext.current(context):
        dataset = (
            ray.data.from_items([0])
            .map_batches(numbers, batch_size=1, num_cpus=0)
            .map_batches(
                Worker,
                fn_constructor_args=(feed, recipe),
                batch_size=1,
                compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=2),
                **resources,
            )
        )
    for block in dataset.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
        yield from map(orjson.loads, block["answer"].to_pylist())


def _in_order(answers: Iterable[Any]) -> Iterator[Any]:
    """Each answer once, though Ray may run a task twice."""
    early, wanted = {}, 0
    for answer in answers:
        if answer["number"] >= wanted:
            early[answer["number"]] = answer
        while wanted in early:
            yield early.pop(wanted)
            wanted += 1


def _result(document: Document, fields: dict[str, Any]) -> Result:
    spans = {name: tuple(Passage(**span) for span in fields[name]) for name in ("passages", "tokens")}
    fields.update(spans, document=document, prose=Prose(**fields["prose"]))
    return Result(**fields)


class Worker:
    """One scorer, and so one copy of each model, for the life of an actor."""

    def __init__(self, feed: Any, recipe: dict[str, Any]) -> None:
        self._feed, self._recipe = feed, recipe
        self._scorer: Scorer | None = None
        self._notes = BufferingHandler(capacity=1000)
        logging.getLogger("hapda_cli").addHandler(self._notes)
        logging.getLogger("hapda_cli").setLevel(logging.INFO)

    def __call__(self, block: Any) -> dict[str, list[bytes]]:
        import ray

        answer: dict[str, Any] = {"number": int(block["number"][0])}
        documents = ray.get(self._feed.get.remote(answer["number"]))
        try:
            if documents is None:
                raise HapdaError(
                    "One batch keeps killing its Ray worker: give fewer --workers more memory each."
                )
            self._scorer = self._scorer or Scorer(**self._recipe)
            empty = Document("", "")
            answer["results"] = [replace(result, document=empty) for result in self._scorer.score(documents)]
        except HapdaError as error:
            answer["error"], answer["usage"] = str(error), isinstance(error, UsageError)
        answer["notes"] = [(note.levelno, note.getMessage()) for note in self._notes.buffer]
        self._notes.flush()
        return {"answer": [orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)]}
