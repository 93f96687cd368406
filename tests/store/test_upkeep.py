import os
import time

import pytest

from hapda_cli.stages import cache as policy
from hapda_cli.stages.settings import Settings
from hapda_cli.store.index import index_path
from tests.store.made_up import SIGNATURE, files, fill, held, rows


@pytest.fixture
def command(hapda, cache):
    return lambda *arguments: hapda("cache", *arguments, "--cache", cache.root.parent)


def age(paths, days):
    for path in paths:
        os.utime(path, (time.time() - days * 86_400,) * 2)


def size(cache):
    return sum(path.stat().st_size for path in files(cache))


def test_show_counts_what_is_stored(cache, command, hapda):
    fill(cache, 30)
    [shown] = command("show", "--json").rows
    [one] = shown["passes"]
    assert (one["rows"], one["files"], shown["size"], shown["limit"]) == (30, 3, size(cache), None)
    assert one["signature"]["model"] == "made-up"
    assert f"model-{SIGNATURE.digest}" in command().stdout
    assert "3 files" in hapda("cache", "--cache", cache.root.parent, "show").stdout


def test_verify_deletes_only_the_damaged(cache, command):
    fill(cache, 30)
    assert command("verify").returncode == 0
    victim = files(cache)[0]
    data = bytearray(victim.read_bytes())
    data[100] ^= 1
    victim.write_bytes(data)
    done = command("verify")
    assert (done.returncode, victim.name in done.stderr) == (3, True)
    assert len(files(cache)) == 2
    assert len(held(cache, range(30))) == 20


def test_compact_keeps_each_text_once(cache, command):
    cache.write(SIGNATURE, rows(range(5, 15)))
    fill(cache, 700)
    stale, fresh = (files(cache)[0].with_name(f".{name}.part") for name in ("killed", "writing"))
    stale.touch(), fresh.touch()
    age([stale], 1)
    command("compact")
    [one] = command("show", "--json").rows[0]["passes"]
    assert (one["files"], one["rows"]) == (2, 700)
    assert held(cache, range(700)) == list(range(700))
    assert (stale.exists(), fresh.exists()) == (False, True)


@pytest.mark.parametrize("option", ["--older-than", "--max-size"])
def test_prune_spares_what_was_read_lately(cache, command, option):
    fill(cache, 30)
    age(files(cache), 9)
    held(cache, [4])
    limit = {"--older-than": 7, "--max-size": f"{size(cache) / 2000:.2f}kB"}
    assert command("prune", option, limit[option]).returncode == 0
    assert held(cache, range(30)) == list(range(10))


def test_clear_leaves_no_digest_and_nothing_else_goes(cache, command):
    fill(cache, 30)
    cache.close()
    own = cache.root / "notes" / "mine.parquet"
    own.parent.mkdir()
    own.touch()
    command("clear")
    assert files(cache) == [own]
    left = b"".join(path.read_bytes() for path in cache.root.glob(f"{index_path(cache.root).name}*"))
    assert left and not any(bytes.fromhex(key) in left for key in rows(range(30)))


@pytest.mark.parametrize("arguments", [["prune"], ["prune", "--max-size", "lots"]])
def test_prune_needs_a_clear_limit(cache, command, arguments):
    fill(cache, 10)
    assert (command(*arguments).returncode, len(files(cache))) == (2, 1)


@pytest.mark.parametrize("named_by", ["nobody", "option", "environment"])
def test_only_the_default_cache_is_pruned_unasked(named_by, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "DEFAULT_LIMIT", 30_000)
    monkeypatch.setattr(policy, "default_cache_folder", lambda: tmp_path)
    monkeypatch.setenv("HAPDA_CACHE", str(tmp_path) if named_by == "environment" else "")
    cache = policy.open_cache(Settings(cache=tmp_path if named_by == "option" else None))
    fill(cache, 300)
    assert (size(cache) <= 30_000) == (named_by == "nobody")
    assert (held(cache, [0]), held(cache, [299])) == ([] if named_by == "nobody" else [0], [299])


def test_without_a_cache_memory_keeps_only_the_latest(monkeypatch):
    monkeypatch.setattr(policy, "_MEMORY_LIMIT", 20_000)
    recent = policy.Recent()
    fill(recent, 300)
    kept = held(recent, range(300))
    assert 10 < len(kept) < 40 and kept[-1] == 299
