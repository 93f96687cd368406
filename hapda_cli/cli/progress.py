"""Notes and progress, both on standard error."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.live import Live
from rich.text import Text

from hapda_cli.cli.terminal import printable, stderr
from hapda_cli.records import Progress

_LOG_SECONDS = 30


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else "dim"
        stderr.print(printable(record.getMessage()), style=style, soft_wrap=True)


class _Meter:
    """The count, the rate and the time left. A new total starts a new measurement."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._first: tuple[float, int] | None = None
        self.done, self.status = 0, ""
        self.total: int | None = None

    def update(self, done: int, total: int | None, status: str) -> None:
        if self._first is None or done < self.done:
            self._first = (time.monotonic(), done)
        self.done, self.total, self.status = done, total, status

    def __rich__(self) -> Text:
        if self._first is None:
            return Text("Working...", style="dim")
        parts = [f"{self.done:,}" + (f" of {self.total:,}" if self.total else "") + f" {self._unit}"]
        elapsed = time.monotonic() - self._first[0]
        if elapsed > 1 and (rate := (self.done - self._first[1]) / elapsed):
            parts.append(f"{rate:,.1f} a second")
            if self.total:
                parts.append(f"{timedelta(seconds=round(max(0, self.total - self.done) / rate))} left")
        return Text(", ".join(filter(None, [*parts, printable(self.status)])), style="dim")


@contextmanager
def showing_progress(unit: str, live: bool = True) -> Iterator[Progress]:
    """A line that updates on a terminal, and otherwise a line in the log now and then."""
    meter = _Meter(unit)
    if live and stderr.is_terminal:
        with Live(meter, console=stderr, transient=True, redirect_stdout=False, refresh_per_second=2):
            yield meter.update
        return
    logged = time.monotonic()

    def update(done: int, total: int | None, status: str) -> None:
        nonlocal logged
        meter.update(done, total, status)
        if time.monotonic() - logged > _LOG_SECONDS:
            stderr.print(meter, soft_wrap=True)
            logged = time.monotonic()

    yield update
