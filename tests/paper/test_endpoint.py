"""The endpoint client. With HAPDA_TEST_ENDPOINT set to a real server's address, that is tried too."""

import os

import pytest

from hapda_cli.errors import ModelError
from hapda_cli.models.endpoint import Endpoint
from hapda_cli.models.writing import Decoding, Request
from tests import tiny

KEY = "sk-secret-0123456789"
REAL = os.environ.get("HAPDA_TEST_ENDPOINT")


def ask(url, timeout=5, chat=True, **decoding):
    return Endpoint(url, "served", timeout).write([Request("The sea is", 8, 3, chat)], Decoding(**decoding))[
        0
    ]


@pytest.fixture
def raidar(hapda, server, tmp_path, monkeypatch):
    monkeypatch.setenv("HAPDA_API_KEY", KEY)
    (tmp_path / "a.txt").write_text(tiny.machine(0))
    served = ["--endpoint", server.url, "--rewriter", "served", "--rewrites", 1]
    return lambda *more: hapda(
        "score", tmp_path / "a.txt", "--detector", "raidar", "--cache", tmp_path / "c", *served, *more
    )


def test_what_is_sent(server):
    assert ask(server.url) == ask(server.url, chat=False, top_k=40) == server.usual
    chat, continuation = server.requests
    assert (chat["path"], chat["key"], chat["seed"], "top_k" in chat) == (
        "/v1/chat/completions",
        None,
        3,
        False,
    )
    assert (continuation["path"], continuation["prompt"], continuation["top_k"]) == (
        "/v1/completions",
        "The sea is",
        40,
    )


def test_rate_limits_faults_timeouts_and_empty_replies_are_retried(server):
    server.script = [
        (429, {"Retry-After": "7"}, {}),
        (503, {}, {}),
        "hang",
        (429, {"Retry-After": "9999"}, {}),
        None,
    ]
    assert ask(server.url, timeout=1) == server.usual
    assert server.waits == [7, 2, 4, 60]


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        ((429, {}, {}), "429 Too Many Requests, 5 times", 5),
        ((404, {}, {"error": "no such model"}), "no such model", 1),
        ((307, {"Location": "/elsewhere"}, {}), "307", 1),
        ({"choices": []}, "OpenAI-compatible", 1),
        (["not", "text"], "OpenAI-compatible", 1),
    ],
)
def test_it_gives_up_and_says_why(server, answer, cause, requests):
    server.usual = answer
    with pytest.raises(ModelError, match=cause):
        ask(server.url)
    assert len(server.requests) == requests


def test_empty_replies_are_an_error_that_is_not_cached(raidar, server):
    server.script = ["", " "]
    failed = raidar()
    assert failed.returncode == 3 and "only empty replies" in failed.stderr
    assert raidar().rows[0]["score"] > 0.7
    assert raidar().rows[0]["score"] > 0.7 and len(server.requests) == 3


def test_the_key_goes_to_the_server_and_nowhere_else(raidar, server, tmp_path, monkeypatch):
    server.script = [
        (401, {}, {"error": f"bad key {KEY[:12]}"}),
        (400, {}, {"error": f"got {KEY}"}),
        f"a {KEY}",
    ]
    runs = [raidar(), raidar(), raidar()]
    monkeypatch.setenv("HAPDA_API_KEY", f"{KEY}\nmore")
    runs.append(raidar("--no-cache"))
    runs += [
        raidar("--endpoint", server.url.replace("//", f"//me:{KEY}@")),
        raidar("--endpoint", f"{server.url}?k={KEY}"),
    ]
    assert [run.returncode for run in runs] == [3, 3, 0, 2, 2, 2]
    assert [request["key"] for request in server.requests] == [f"Bearer {KEY}"] * 3
    stored = b"".join(path.read_bytes() for path in (tmp_path / "c").rglob("*") if path.is_file())
    assert stored and KEY[:12] not in stored.decode("latin-1") + "".join(
        run.stdout + run.stderr for run in runs
    )


@pytest.mark.skipif(not REAL, reason="HAPDA_TEST_ENDPOINT names no server")
def test_a_real_server(monkeypatch):
    assert ask(REAL, 120).strip() and ask(REAL, 120, chat=False, top_k=40).strip()
    monkeypatch.setattr("hapda_cli.models.endpoint.sleep", lambda seconds: None)
    with pytest.raises(ModelError, match="no answer within"):
        Endpoint(REAL, "served", 0.005).write([Request("Write a long story.", 64, 0)], Decoding())
