import json
import os
import subprocess
from pathlib import Path

import pytest

from tests import tiny


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def humans(jsonl):
    rows = [{"id": n, "text": tiny.human(n, 45 + n), "domain": "home"} for n in range(12)]
    return jsonl("humans.jsonl", [*rows, rows[0], {"id": "short", "text": "Too short.", "domain": "home"}])


@pytest.fixture
def generate(hapda, humans, server, tmp_path):
    def run(*more, source=humans, out="out.jsonl"):
        return hapda(
            "generate", source, "--out", tmp_path / out, "--endpoint", server.url, "--model", "m", *more
        )

    return run


def test_triples_are_matched_in_length_and_feed_training_and_reports(generate, hapda, models, tmp_path):
    assert generate().returncode == 0
    rows = rows_of(out := tmp_path / "out.jsonl")
    assert [f"{row['prompt']} {row['human']}" for row in rows] == [tiny.human(n, 45 + n) for n in range(12)]
    assert [len(row["machine"].split()) for row in rows] == [25 + n for n in range(12)]
    local = ["--model", models["base"], "--dtype", "float32"]
    assert (
        hapda(
            "train-pairs", out, "--out", tmp_path / "pair", "--steps", 1, "--batch-size", 2, *local
        ).returncode
        == 0
    )
    hapda(
        "report",
        out,
        "--out",
        tmp_path / "r",
        "--pair",
        tmp_path / "pair",
        "--detector",
        "preference",
        *local,
    )
    counts = json.loads((tmp_path / "r/report.json").read_text())["counts"]
    assert (counts["human"], counts["machine"]) == (12, 12)


def test_a_stopped_run_resumes_with_only_what_is_missing(generate, server, tmp_path):
    server.script = [server.usual] * 8 + [(400, {}, {})] * 4
    assert generate().returncode == 3
    whole = (out := tmp_path / "out.jsonl").read_bytes()
    out.write_bytes(whole[:-30])
    server.script, server.requests = [], []
    assert generate().returncode == 0
    assert len(server.requests) == 5 and out.read_bytes().startswith(whole) and len(rows_of(out)) == 12


def test_it_overwrites_nothing(generate, humans, tmp_path):
    generate()
    (tmp_path / "notes.jsonl").write_text("my notes")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.jsonl")}
    for refused in (generate("--top-p", 0.5), generate(out=humans.name), generate(out="notes.jsonl")):
        assert refused.returncode == 2
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*.jsonl")}


def test_prompts_alone_give_labelled_machine_texts(generate, jsonl, server, tmp_path):
    generate(
        "--prompts",
        "--mode",
        "instruction",
        "--max-words",
        30,
        source=jsonl("p.jsonl", [{"prompt": "On rain"}]),
    )
    [row] = rows_of(tmp_path / "out.jsonl")
    assert (row["prompt"], row["label"], row["kind"], len(row["text"].split())) == (
        "On rain",
        "machine",
        "chat",
        30,
    )
    assert server.requests[0]["messages"][0]["content"].startswith("On rain")


def test_a_local_model_is_seeded_by_each_text(hapda, writers, jsonl, tmp_path):
    def written(name, seeds, *more):
        source = jsonl(f"{name}.jsonl", [{"id": n, "text": tiny.human(n, 140)} for n in seeds])
        out = tmp_path / f"{name}-out.jsonl"
        hapda("generate", source, "--out", out, "--model", writers["chat"], "--dtype", "float32", *more)
        return {row["id"]: row["machine"] for row in rows_of(out)}

    both = written("both", [1, 2])
    assert written("alone", [2]) == {"2": both["2"]} != written("reseeded", [2], "--seed", 1)


def test_the_example_adapts_to_a_field_from_human_text_alone(hapda, jsonl, models, server, tmp_path):
    """The script runs with a `hapda` that only records its arguments, and those then run in this process."""
    (recorder := tmp_path / "hapda").write_text(
        '#!/bin/sh\nprintf "%s\\t" "$@" >> commands\necho >> commands\n'
    )
    recorder.chmod(0o755)
    parts = {"train": range(24), "calibrate": range(100, 210), "test": range(300, 310)}
    files = [
        jsonl(f"{name}.jsonl", [{"text": tiny.human(n, 70 if name == "calibrate" else 90)} for n in seeds])
        for name, seeds in parts.items()
    ]
    server.script = [tiny.machine(n, 80) for n in range(34)]
    training = "--steps 12 --batch-size 4 --max-tokens 32 --learning-rate 0.01"
    env = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "HAPDA_MODEL": models["base"],
        "HAPDA_TRAINING": training,
    }
    script = Path(__file__).parents[2] / "examples/adapt-to-your-field.sh"
    arguments = [*files, tmp_path / "out", "--endpoint", server.url, "--model", "served"]
    subprocess.run([script, *arguments], cwd=tmp_path, env=env, check=True)
    for line in (tmp_path / "commands").read_text().splitlines():
        done = hapda(*line.split("\t")[:-1], "--dtype", "float32")
        assert done.returncode == 0, done.stderr
    found = json.loads((tmp_path / "out/report/report.json").read_text())["detectors"]["preference"]
    assert found["auroc"] > 0.9 and found["calibrated"]["human_judged"] == 10
