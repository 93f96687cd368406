"""A small run of each long command, and what it must leave behind."""

from pathlib import Path

import orjson
import pytest

from tests import tiny
from tests.faults.processes import Run

COMMANDS = ("score", "classify", "train-pairs", "train-classifier")


def _write(path, documents):
    records = ({"id": d.id, "text": d.text, "label": d.label} for d in documents)
    path.write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    return path


class Jobs:
    def __init__(self, folder: Path, models, pairs=120, steps=8):
        self.folder, self._models, self._steps = folder, models, steps
        self.table = _write(folder / "table.jsonl", tiny.labelled(pairs))
        self._training = _write(folder / "training.jsonl", tiny.labelled(24))
        self._calibration = folder / "calibration.json"
        self._expected = {}
        running = ["--cache", folder / "cache", "--fpr", "0.25", "--out", self._calibration]
        run = Run(["calibrate", self._training, *self._scoring(models["base"]), *running], folder)
        assert run.wait() == 0, run.stderr.read_text()

    def _scoring(self, model):
        return ["--model", model, "--detector", "likelihood", "--device", "cpu", "--dtype", "float32"]

    def arguments(self, command, folder, model=None):
        model = model or self._models["base"]
        common = [command, "--cache", folder / "cache", *(["--out", folder / "out"] * (command != "score"))]
        if command in ("score", "classify"):
            return [*common, self.table, *self._scoring(model), "--calibration", self._calibration]
        own = ["--pair-unpaired"] if command == "train-pairs" else ["--encoder", self._models["encoder"]]
        recipe = f"--steps {self._steps} --batch-size 4 --max-tokens 32 --rank 2 --validation-share 0.2"
        return [
            *common,
            self._training,
            "--model",
            model,
            *own,
            *recipe.split(),
            "--device",
            "cpu",
            "--dtype",
            "float32",
        ]

    def start(self, command, folder, model=None, **limits):
        return Run(self.arguments(command, folder, model), folder, **limits)

    def expected(self, command):
        """The folder of a run that nothing disturbed."""
        if command not in self._expected:
            run = self.start(command, self.folder / command)
            assert run.wait() == 0, run.stderr.read_text()
            self._expected[command] = self.folder / command
        return self._expected[command]

    def check(self, command, folder):
        """The same records in the same order, the same piles and weights byte for byte, and no litter."""
        expected = self.expected(command)
        rows, wanted = _rows(folder), _rows(expected)
        assert [(row["id"], row["verdict"]) for row in rows] == [
            (row["id"], row["verdict"]) for row in wanted
        ]
        assert [row["score"] for row in rows] == pytest.approx([row["score"] for row in wanted], abs=1e-4)
        assert _outputs(folder) == _outputs(expected)
        assert rows or _outputs(folder)


def _rows(folder):
    return [orjson.loads(line) for line in (folder / "stdout").read_bytes().splitlines()]


def _outputs(folder):
    """A record of training names its models, which may be the same under other names."""
    files = (path for path in (folder / "out").rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.suffix == ".json" or path.read_bytes() for path in files}
