import orjson
import pytest

from hapda_cli.documents import read_documents
from hapda_cli.records import Document
from hapda_cli.stages.shards import Shard
from tests import tiny


def write_lines(path, records):
    path.write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    return path


@pytest.fixture
def table(tmp_path):
    texts = [document.text for document in tiny.labelled(12)]
    records = [{"id": at, "text": text} for at, text in enumerate([*texts, texts[0], "", 7])]
    return write_lines(tmp_path / "table.jsonl", records)


def test_a_text_keeps_its_shard_across_releases():
    """The first 16 bytes of SHA-256("abc") end in 0x23, which is 3 modulo 4."""
    assert [len(list(Shard(i, 4).select([Document("any", "abc")]))) for i in range(4)] == [0, 0, 0, 1]


@pytest.mark.parametrize("first", [0, 1])
def test_shards_hold_each_document_once_and_duplicates_together(table, first):
    shards = [[d.id for d in Shard(i, 4).select(read_documents([table]))] for i in range(first, first + 4)]
    assert all(shards)
    assert sorted(int(one) for shard in shards for one in shard) == list(range(27))
    assert all(("0" in shard) == ("24" in shard) for shard in shards)


def test_a_pair_is_not_split(tmp_path):
    pairs = [{"id": seed, "human": tiny.human(seed), "machine": tiny.machine(seed)} for seed in range(12)]
    ids = [d.id for d in Shard(1, 2).select(read_documents([write_lines(tmp_path / "pairs.jsonl", pairs)]))]
    assert 0 < len(ids) < 24
    assert [one.replace("human", "machine") for one in ids[::2]] == ids[1::2]


def test_four_shards_give_the_single_process_results(hapda, options, table, tmp_path):
    whole = hapda("classify", table, *options, "--no-cache", "--out", tmp_path / "whole").rows
    shards = [
        hapda("classify", table, *options, "--shard", f"{i}/4", "--out", tmp_path / "out") for i in range(4)
    ]
    rows = sorted((row for shard in shards for row in shard.rows), key=lambda row: int(row["id"]))
    assert [(row["id"], row["verdict"]) for row in rows] == [(row["id"], row["verdict"]) for row in whole]
    assert [row["score"] for row in rows] == pytest.approx([row["score"] for row in whole], abs=1e-3)
    for pile in ("kept", "flagged", "undecided", "failed"):
        lines = [line for path in tmp_path.glob(f"out/*/{pile}/*") for line in path.read_text().splitlines()]
        assert sorted(lines) == sorted((tmp_path / "whole" / pile / table.name).read_text().splitlines())
    assert hapda("score", table, *options, "--detector", "default", "--shard", "4/4").rows == shards[0].rows


@pytest.mark.parametrize("shard", ["5/4", "0/0", "-1/4", "2", "a/b"])
def test_an_impossible_shard_is_wrong_usage(hapda, table, shard):
    done = hapda("score", table, "--shard", shard)
    assert (done.returncode, done.stdout) == (2, "")
    assert "shard" in done.stderr
