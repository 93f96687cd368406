"""Notes and progress, both on standard error."""

import logging
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich.text import Text

from hapda_cli.cli.terminal import printable, stderr
from hapda_cli.records import Progress, Result

_LOG_SECONDS = 30
# The rate is that of the last minutes, since a resumed run races through what is cached.
_RATE_SECONDS = 120
_COUNTER = "hapda-counter"


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.threadName == _COUNTER:  # It walks the same folders as the reader.
            return
        style = "yellow" if record.levelno >= logging.WARNING else "dim"
        stderr.print(printable(record.getMessage()), style=style, soft_wrap=True)


class Meter:
    """The count, the rate and the time left. A count that falls starts a new measurement."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        # Results come in bursts, so the rate runs from the end of one burst to the end of a later one.
        self._marks: deque[tuple[float, int]] = deque()
        self._began, self._latest = 0.0, (0.0, 0)
        self._total: int | None = None
        self._status = ""

    def update(self, done: int, total: int | None, status: str) -> None:
        now = time.monotonic()
        if done < self._latest[1]:
            self._marks = deque()
        elif self._latest[1] and now - (self._marks[-1][0] if self._marks else self._began) >= 1:
            self._marks.append(self._latest)
            if len(self._marks) > 2 and now - self._marks[1][0] > _RATE_SECONDS:
                self._marks.popleft()
        if done < self._latest[1] or not self._latest[1]:
            self._began = now
        self._latest, self._total, self._status = (now, done), total, status

    def __rich__(self) -> Text:
        (now, done), total, marks = self._latest, self._total, self._marks
        if not done:
            return Text("Working...", style="dim")
        parts = [f"{done:,}" + (f" of {total:,}" if total else "") + f" {self._unit}"]
        if marks and now > marks[0][0] and (rate := (done - marks[0][1]) / (now - marks[0][0])) > 0:
            parts.append(f"{rate:,.1f} a second" if rate >= 1 else f"{60 * rate:.1f} a minute")
            if total:
                parts.append(f"{timedelta(seconds=round(max(0, total - done) / rate))} left")
        return Text(", ".join(filter(None, [*parts, printable(self._status)])), style="dim")


@contextmanager
def showing_progress(unit: str, live: bool = True) -> Iterator[Progress]:
    """A line that updates on a terminal, and otherwise a line in the log now and then."""
    meter = Meter(unit)
    if live and stderr.is_terminal:
        from rich.live import Live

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


def watched(
    results: Iterable[Result], paths: Sequence[str], shards: int, live: bool
) -> Generator[Result, None, None]:
    """Show progress through `results`. If they take over a second, a thread counts the input's records."""
    from hapda_cli.stages.extent import count_records

    records: int | None = None
    stopped = threading.Event()

    def count() -> None:
        nonlocal records
        if not stopped.wait(1):
            records = count_records(paths, stopped.is_set)

    threading.Thread(target=count, name=_COUNTER).start()
    try:
        with showing_progress("documents", live) as progress:
            seen = 0.0
            for done, result in enumerate(results, 1):
                # A record may hold several documents.
                seen += 1 / result.document.origin.texts
                progress(done, records and max(done, round(records / shards * done / seen)), "")
                yield result
    finally:
        stopped.set()
