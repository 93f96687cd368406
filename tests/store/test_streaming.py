import gzip
import itertools
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hapda_cli.cli import progress
from hapda_cli.documents import read_documents
from hapda_cli.stages.extent import count_records
from hapda_cli.stages.streaming import chunks


@pytest.mark.parametrize(("size", "most"), [(1, 512), (500_000, 4)])
def test_an_endless_source_is_read_one_chunk_ahead(size, most):
    source = itertools.count()
    stream = chunks(source, lambda item: size)
    taken = next(stream) + next(stream)
    time.sleep(0.05)
    stream.close()
    assert taken == list(range(len(taken)))
    assert next(source) <= 3 * most + 1


def test_what_was_read_comes_before_the_error():
    def source():
        yield from range(3)
        raise ValueError("broken")

    stream = chunks(source(), lambda item: 1)
    assert next(stream) == [0, 1, 2]
    with pytest.raises(ValueError, match="broken"):
        next(stream)


def test_a_steady_trickle_is_answered_before_it_fills_a_chunk():
    answered = threading.Event()

    def trickle():
        while not answered.wait(0.02):
            yield "text"

    first = next(chunks(trickle(), len))
    answered.set()
    assert len(first) < 512


def test_records_are_counted_as_the_reader_finds_them(tmp_path, monkeypatch):
    monkeypatch.setattr("hapda_cli.stages.extent._BLOCK_BYTES", 7)
    (tmp_path / "a.txt").write_text("One.\nTwo.\n")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(b'{"text": "x"}\n' * 4 + b'{"text": "y"}'))
    (tmp_path / "c.csv").write_text('id,text\n1,"One,\n""two""\nthree."\n2,Four.\n')
    pq.write_table(pa.table({"text": ["x"] * 11}), tmp_path / "d.parquet")
    (tmp_path / "e.parquet").write_text("broken")
    assert count_records([tmp_path]) == len(list(read_documents([tmp_path]))) == 20
    assert count_records([tmp_path, "-"]) is None


def test_the_time_left_follows_the_recent_rate_through_bursts(monkeypatch):
    meter, clock = progress.Meter("documents"), [1000.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    # 5,000 cached documents at once, then 50 every ten seconds.
    for done in range(1, 5501):
        clock[0] += 10 if done > 5000 and done % 50 == 1 else 0
        meter.update(done, 6100, "")
    assert meter.__rich__().plain == "5,500 of 6,100 documents, 5.0 a second, 0:02:00 left"
