"""Real hapda processes, forked from a server that has already imported torch, which saves seconds each."""

import multiprocessing
import os
import resource
import signal
import sys
import time
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "hapda_cli.cli.app",
        "hapda_cli.models.engine",
        "hapda_cli.models.train_encoder",
        "hapda_cli.models.train_fusion",
        "hapda_cli.models.train_pair",
        "hapda_cli.stages.score",
        "sklearn.metrics",
        "transformers.models.auto.tokenization_auto",
        "transformers.models.llama.modeling_llama",
        "transformers.models.roberta.modeling_roberta",
    ]
)
PATIENCE_SECONDS = 300


def _hapda(arguments, streams, largest_file):
    from hapda_cli.cli.app import main
    from hapda_cli.models import train_fusion

    train_fusion._STEPS = 20  # All of them would take longer than the rest of a small run.

    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, stream in enumerate(streams, 1):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.argv = ["hapda", *arguments]
    main()


class Run:
    """`largest_file` stands for a full disk: a write past that many bytes fails."""

    def __init__(self, arguments, folder: Path, largest_file=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.stdout, self.stderr = folder / "stdout", folder / "stderr"
        work = (list(map(str, arguments)), (self.stdout, self.stderr), largest_file)
        self._process = _FORKS.Process(target=_hapda, args=work, daemon=True)
        self._process.start()

    def wait(self, seconds=PATIENCE_SECONDS):
        """The exit status, or None if it is still running."""
        self._process.join(seconds)
        return self._process.exitcode

    def stop(self, how):
        if self.wait(0) is None:
            os.kill(self._process.pid, how)
        return self.wait()

    def until(self, condition):
        wait_until(lambda: condition() or self.wait(0) is not None)
        return self


def wait_until(condition, pause=0.002):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)
