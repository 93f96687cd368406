"""The example workflow and pipeline, run as written against the tiny models."""

import gzip
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests import tiny
from tests.report.data import write_jsonl, write_pairs

EXAMPLES = Path(__file__).parents[2] / "examples"
SEEDS = range(5000, 5010)


@pytest.fixture
def shell(options, tmp_path):
    """Runs a command with a `hapda` on the PATH that adds the tiny models' options."""
    wrapper = tmp_path / "bin" / "hapda"
    wrapper.parent.mkdir()
    command = shlex.join([sys.executable, "-m", "hapda_cli"])
    wrapper.write_text(f'#!/bin/sh\nstage=$1\nshift\nexec {command} "$stage" {shlex.join(options)} "$@"\n')
    wrapper.chmod(0o755)
    env = os.environ | {"PATH": f"{wrapper.parent}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "summary.md"}
    return lambda *command: subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)


def test_workflow_passes_then_fails_on_a_regression(shell, hapda, options, tmp_path):
    workflow = yaml.safe_load((EXAMPLES / "benchmark-workflow.yml").read_text())
    steps = {step.get("name"): step.get("run") for step in workflow["jobs"]["benchmark"]["steps"]}
    data = write_pairs(tmp_path / "benchmark" / "pairs.jsonl", SEEDS)
    hapda("report", data, *options, "--detector", "default", "--out", tmp_path / "accepted")
    (tmp_path / "accepted" / "report.json").rename(data.with_name("baseline.json"))
    assert shell("bash", "-ec", steps["Measure"]).returncode == 0

    write_pairs(data, SEEDS[1:], {"human": tiny.machine(SEEDS[0]), "machine": tiny.human(SEEDS[0])})
    assert shell("bash", "-ec", steps["Measure"]).returncode == 1
    shell("bash", "-ec", steps["Summarise"])
    assert "Worse than the baseline" in (tmp_path / "summary.md").read_text()


def test_pipeline_calibrates_reports_and_filters(shell, hapda, options, tmp_path):
    human = write_jsonl(tmp_path / "own text.jsonl", [{"text": tiny.human(seed)} for seed in range(120)])
    labelled = write_pairs(tmp_path / "pairs.jsonl", SEEDS)
    texts = [tiny.human(SEEDS[0]), tiny.machine(SEEDS[0]), "", tiny.human(SEEDS[1])]
    lines = [json.dumps({"id": number, "text": text}) for number, text in enumerate(texts)]
    (tmp_path / "corpus.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode() + b"\n"))
    # Filling the cache here spares each command of the script from importing torch.
    hapda("score", human, labelled, *options, "--detector", "default")

    done = shell(EXAMPLES / "pipeline.sh", human, labelled, "corpus.jsonl.gz", "out")
    assert done.returncode == 0, done.stderr
    out = tmp_path / "out"
    assert (out / "flagged.jsonl").read_text().splitlines() == [lines[1]]
    assert gzip.decompress((out / "kept.jsonl.gz").read_bytes()).decode().splitlines() == [
        lines[0],
        *lines[2:],
    ]
    figures = json.loads((out / "report" / "report.json").read_text())
    assert figures["detectors"]["default"]["calibrated"]["human_judged"] == len(SEEDS)
