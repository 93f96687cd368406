"""Whole interpreters, since what goes wrong with a pipe often goes wrong at exit. The work is cached."""

import signal
import subprocess
import sys
from pathlib import Path

import orjson
import pytest


@pytest.fixture
def start(jobs):
    started = []

    def run(*extra, command="score", source="-", stdout=subprocess.PIPE):
        arguments = jobs.arguments("score", jobs.expected("score"))[1:]
        arguments[arguments.index(jobs.table)] = source
        words = [sys.executable, "-m", "hapda_cli", command, *arguments, *extra]
        started.append(subprocess.Popen(words, stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.PIPE))
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()


def ask(process, line):
    process.stdin.write(line + b"\n")
    process.stdin.flush()


def ending(process):
    """Standard input stays open, so the reading thread is still blocked on it."""
    return process.wait(120), process.stderr.read().decode()


@pytest.mark.parametrize("command", [("score",), ("classify", "--kept", "-", "--flagged", "flagged.jsonl")])
def test_a_live_pipe_is_answered_line_by_line_until_ctrl_c(jobs, start, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    process = start(*command[1:], command=command[0])
    for line in (jobs.expected("classify") / "out/kept/table.jsonl").read_bytes().splitlines()[:2]:
        ask(process, line)
        assert orjson.loads(process.stdout.readline())["id"] == orjson.loads(line)["id"]
    process.send_signal(signal.SIGINT)
    assert ending(process) == (130, "")
    assert not any(tmp_path.iterdir())


def test_a_closed_pipe_ends_the_run_quietly(jobs, start):
    process = start()
    process.stdout.close()
    ask(process, jobs.table.read_bytes().splitlines()[0])
    assert ending(process) == (141, "")


def test_a_table_for_a_closed_pipe_is_no_tripped_gate(jobs, start):
    process = start("--format", "table", source=jobs.table)
    process.stdout.close()
    assert ending(process) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_results_for_a_full_disk_are_a_broken_run(jobs, start):
    with Path("/dev/full").open("wb") as full:
        process = start(source=jobs.table, stdout=full)
    assert ending(process) == (3, "Error: No space left on device.\n")
