"""The training loop: optimiser, validation, early stopping, and a checkpoint to resume from."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import orjson
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from hapda_cli.errors import ModelError, UsageError
from hapda_cli.files import atomic_write
from hapda_cli.models.batching import is_out_of_memory
from hapda_cli.models.recipes import Schedule
from hapda_cli.models.trained import CHECKPOINT
from hapda_cli.records import Progress

log = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 20


class Task(Protocol):
    parameters: dict[str, torch.nn.Parameter]

    def loss(self, examples: list[Any]) -> torch.Tensor:
        """The mean loss of some examples, in training mode."""

    def validate(self, batches: list[list[Any]]) -> dict[str, float]:
        """Figures on held-out examples. `loss` decides early stopping."""


@dataclass(frozen=True)
class Course:
    """What to train on. A batch depends on its step alone, so a resumed run sees what a whole one would."""

    batch_at: Callable[[int], list[Any]]
    validation: list[Any]
    steps_per_epoch: int
    # A digest of the data and the recipe. A checkpoint of another run is not resumed.
    identity: str


@dataclass
class _State:
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)

    @property
    def stale_validations(self) -> int:
        losses = [entry["loss"] for entry in self.history]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0


class Trainer:
    def __init__(self, task: Task, course: Course, schedule: Schedule, folder: Path, part_size: int) -> None:
        """A batch is computed `part_size` examples at a time, and fewer if memory runs out."""
        self._task, self._course, self._schedule = task, course, schedule
        self._path = folder / CHECKPOINT
        self._part_size = part_size
        self._steps = schedule.steps or math.ceil(schedule.epochs * course.steps_per_epoch)
        self._optimiser = torch.optim.AdamW(task.parameters.values(), weight_decay=schedule.weight_decay)
        self._state = _State()
        self._best: dict[str, torch.Tensor] = {}

    def fit(self, progress: Progress) -> list[dict[str, float]]:
        """Train the task's parameters in place, and return the validation history."""
        if self._path.exists():
            self._resume()
        state, patience = self._state, self._schedule.patience
        interval = self._course.steps_per_epoch if patience else math.ceil(self._steps / 4)
        saved = time.monotonic()
        while state.step < self._steps and not (patience and state.stale_validations >= patience):
            loss = self._train_step()
            state.step += 1
            progress(state.step, self._steps, f"loss {loss:.3f}")
            validating = state.step % interval == 0 or state.step == self._steps
            if validating:
                self._validate()
            if validating or time.monotonic() - saved > _CHECKPOINT_SECONDS:
                self._save()
                saved = time.monotonic()
        self._assign(self._best)
        return state.history

    def _rate(self) -> float:
        schedule, step = self._schedule, self._state.step
        if not schedule.decay:
            return schedule.learning_rate
        return schedule.learning_rate * min(
            (step + 1) / math.ceil(0.05 * self._steps), 1 - step / self._steps
        )

    def _parts(self, examples: list[Any]) -> list[list[Any]]:
        return [
            examples[start : start + self._part_size] for start in range(0, len(examples), self._part_size)
        ]

    def _train_step(self) -> float:
        batch = self._course.batch_at(self._state.step)
        while True:
            try:
                loss = self._accumulate(batch)
                break
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if self._part_size == 1:
                    raise ModelError("The device has too little memory to train on one example.") from error
                self._part_size = max(1, min(self._part_size, len(batch)) // 2)
                log.warning("The device ran out of memory; going on %d examples at a time.", self._part_size)
        if not math.isfinite(loss):
            raise ModelError("Training diverged: try a lower --learning-rate, or --dtype float32.")
        torch.nn.utils.clip_grad_norm_(self._task.parameters.values(), 1.0)
        self._optimiser.param_groups[0]["lr"] = self._rate()
        self._optimiser.step()
        return loss

    def _accumulate(self, batch: list[Any]) -> float:
        torch.manual_seed(self._schedule.seed * 1_000_003 + self._state.step)
        self._optimiser.zero_grad()
        total = 0.0
        for part in self._parts(batch):
            loss = self._task.loss(part) * len(part) / len(batch)
            loss.backward()
            total += loss.item()
        return total

    @torch.no_grad()
    def _validate(self) -> None:
        figures = self._task.validate(self._parts(self._course.validation))
        self._state.history.append({"step": self._state.step, **figures})
        shown = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
        log.info("Validation at step %d: %s", self._state.step, shown)
        if self._schedule.patience and self._state.stale_validations == 0:
            self._best = {name: parameter.clone() for name, parameter in self._task.parameters.items()}

    @torch.no_grad()
    def _assign(self, values: dict[str, torch.Tensor]) -> None:
        for name, value in values.items():
            self._task.parameters[name].copy_(value)

    def _save(self) -> None:
        tensors = {f"best/{name}": value for name, value in self._best.items()}
        for name, parameter in self._task.parameters.items():
            tensors[f"weight/{name}"] = parameter.detach()
            tensors.update(
                {f"{key}/{name}": value for key, value in self._optimiser.state[parameter].items()}
            )
        metadata = {"identity": self._course.identity, "state": orjson.dumps(self._state).decode()}
        with atomic_write(self._path) as stream:
            stream.write(save(tensors, metadata))

    def _resume(self) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {"best": {}}
        try:
            with safe_open(self._path, "pt") as file:
                metadata = file.metadata()
                for key in file.keys():  # noqa: SIM118 (a safetensors file is not iterable)
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key)
        except SafetensorError as error:
            raise ModelError(f"{self._path} is damaged: delete it to start again.") from error
        if metadata["identity"] != self._course.identity:
            raise UsageError(
                f"{self._path} is from other data or settings: delete it, or choose another --out."
            )
        self._state = _State(**orjson.loads(metadata["state"]))
        self._best = groups.pop("best")
        self._assign(groups.pop("weight"))
        optimiser = self._optimiser.state_dict()
        for index, name in enumerate(self._task.parameters):
            optimiser["state"][index] = {key: group[name] for key, group in groups.items() if name in group}
        self._optimiser.load_state_dict(optimiser)
        log.info("Resuming at step %d of %d.", self._state.step, self._steps)
