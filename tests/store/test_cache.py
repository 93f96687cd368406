import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import orjson
import pandas as pd
import pyarrow.parquet as pq
import pytest

from hapda_cli.errors import HapdaError
from hapda_cli.records import Signature, digest
from hapda_cli.store import upkeep
from hapda_cli.store.cache import Cache
from hapda_cli.store.index import index_path
from tests.store.made_up import SIGNATURE, files, fill, held, rows, stats

ROOT = Path(__file__).parents[2]


def reopened(cache):
    cache.close()
    return Cache(cache.root.parent)


def test_any_selection_comes_back_exactly(cache):
    fill(cache, 1200, a_file=400)
    random = Random(0)
    for size in (1, 7, 150, 1300):
        wanted = random.sample(range(1300), size)
        assert held(cache, wanted) == [number for number in wanted if number < 1200]
    assert held(cache, range(5), Signature("model", {"model": "another"})) == []


def test_pandas_reads_a_folder(cache):
    fill(cache, 30)
    frame = pd.read_parquet(cache.root / f"model-{SIGNATURE.digest}").set_index("digest")
    assert (len(frame), list(frame)) == (30, ["end", "logprob", "rank"])
    assert frame.logprob[digest("17")].tolist() == stats(17)["logprob"].tolist()
    metadata = pq.read_schema(files(cache)[0]).metadata
    assert metadata[b"hapda.version"] == b"1"
    assert orjson.loads(metadata[b"hapda.signature"]) == {"kind": "model", **SIGNATURE.settings}


def test_a_cache_of_format_version_1_still_opens(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures/cache", tmp_path / "cache")
    assert held(Cache(tmp_path / "cache"), range(150)) == list(range(140))


def test_only_the_owner_can_read_it(cache):
    before = os.umask(0)
    try:
        fill(cache, 10)
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o077 for path in (cache.root, *cache.root.rglob("*"))} == {0}


def test_a_cut_file_is_reported_and_the_rest_kept(cache, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("hapda_cli"), "propagate", True)
    fill(cache, 10)
    [victim] = files(cache)
    cache.write(SIGNATURE, rows(range(10, 20)))
    victim.write_bytes(victim.read_bytes()[:-20])
    assert held(cache, range(20)) == list(range(10, 20))
    assert f"{victim} is damaged" in caplog.text
    cache.write(SIGNATURE, rows(range(10)))
    assert held(cache, range(20)) == list(range(20))


def test_no_flipped_bit_gives_wrong_numbers(cache):
    cache.write(SIGNATURE, rows(range(20)))
    [path] = files(cache)
    sound, random, noticed = path.read_bytes(), Random(0), 0
    for at in random.sample(range(len(sound)), 400):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << random.randrange(8)]) + sound[at + 1 :])
        cache = reopened(cache)
        noticed += len(held(cache, range(20))) < 20
    assert noticed > 200


def test_a_file_in_the_wrong_folder_is_not_believed(cache):
    other = Signature("model", {"model": "another"})
    cache.write(other, rows([1]))
    files(cache)[0].parent.rename(cache.root / f"model-{SIGNATURE.digest}")
    assert held(cache, [1]) == []


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: b"nonsense" * 999, lambda data: data[:4096] + bytes(len(data) - 4096)],
)
def test_a_damaged_index_loses_nothing(cache, damage):
    fill(cache, 50)
    cache = reopened(cache)
    index = index_path(cache.root)
    index.write_bytes(damage(index.read_bytes()))
    assert held(cache, range(50)) == list(range(50))


def test_a_hit_lists_no_folder(cache, monkeypatch):
    fill(cache, 50)
    cache = reopened(cache)
    monkeypatch.delattr(Cache, "synchronise")
    assert held(cache, [3, 44]) == [3, 44]


def test_caches_merge_by_copying(cache, tmp_path):
    other = Cache(tmp_path / "other")
    cache.write(SIGNATURE, rows(range(30)))
    other.write(SIGNATURE, rows(range(20, 60)))
    cache = reopened(cache)
    other.close()
    shutil.copytree(tmp_path / "other", cache.root.parent, dirs_exist_ok=True)
    assert held(cache, range(70)) == list(range(60))


def test_a_cache_that_is_deleted_under_a_run_starts_again(cache):
    fill(cache, 10)
    shutil.rmtree(cache.root.parent)
    cache.write(SIGNATURE, rows([11]))
    assert held(cache, range(12)) == [11]


def test_an_unusable_folder_is_one_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(HapdaError, match=r"The cache in .*file cannot be used"):
        held(Cache(tmp_path / "file"), [1])


WRITER = """
import sys
from pathlib import Path
from hapda_cli.store.cache import Cache
from tests.store.made_up import SIGNATURE, held, rows
cache, first = Cache(Path(sys.argv[1])), int(sys.argv[2])
for start in range(first, first + 200, 5):
    cache.write(SIGNATURE, rows(range(start, start + 5)))
    assert held(cache, range(first, start + 5)) == list(range(first, start + 5))
"""


def test_processes_write_and_read_while_another_compacts(cache):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, cache.root.parent, str(first)], cwd=ROOT)
        for first in (0, 150, 300)
    ]
    while any(writer.poll() is None for writer in writers):
        upkeep.compact(cache)
        assert upkeep.verify(cache)[1] == []
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert held(reopened(cache), range(500)) == list(range(500))
