import json
import math
import re
from random import Random

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from hapda_cli.documents import canonicalise
from hapda_cli.evaluate.attacks import BY_MODEL, BY_RULE, GREEDY, greedy, raid
from hapda_cli.evaluate.attacks.greedy import Answer
from hapda_cli.stages.score import score
from tests import tiny

TEXT = (
    "In 1984 the laboratory by the harbor hired a cook. Her favorite dish cost 3.50 dollars, "
    "and an egg was 2. Nobody organized the queue! It took 45 minutes to reach the center. They ate well."
)


def attacked(name, text=TEXT, seed=0):
    return getattr(raid, name)(text, Random(seed))


def test_each_rule_makes_its_share_of_edits():
    british = TEXT.replace("harbor", "harbour").replace("favor", "favour").replace("ized", "ised")
    assert attacked("alternative_spelling") == british.replace("center", "centre")
    assert len(re.findall(r"\b(a|an|the)\b", attacked("article_deletion"))) == 3
    assert attacked("insert_paragraphs").count("\n\n") == 2
    assert attacked("number") != TEXT and re.sub(r"\d", "0", attacked("number")) == re.sub(r"\d", "0", TEXT)
    assert (
        Levenshtein.distance(attacked("upper_lower"), TEXT) == 1
        and attacked("upper_lower").lower() == TEXT.lower()
    )
    assert len(attacked("whitespace")) == len(TEXT) + len(TEXT.split()) // 5
    assert attacked("zero_width_space", "ab") == "a\u200bb\u200b"
    assert attacked("homoglyph", "apex bud") == "\u0430\u0440\u0435\u0445 bud"


@pytest.mark.parametrize("name", ["homoglyph", "zero_width_space", "whitespace", "insert_paragraphs"])
def test_disguises_leave_the_canonical_text_as_it_was(name):
    for seed, text in enumerate([TEXT, *map(tiny.machine, range(10))]):
        assert attacked(name, text, seed) != text == canonicalise(attacked(name, text, seed)).text


def test_the_likeliest_words_are_misspelt_and_the_likeliest_fills_taken():
    proxy = {"end": np.array([3, 10, 15, 20, 25]), "logprob": np.array([-3.0, -1, -2, -0.1, -5])}
    assert raid.perplexity_misspelling("The people that sing well", proxy) == "The poeple that sing well"
    fills = {(0, 3): ("large", 0.5), (4, 7): ("hound", 0.1), (8, 12): ("dashes", 0.3)}
    assert raid.synonym("Big dog runs off", fills) == "Large dog dashes off"


def run_search(recipe, text, budget, detector):
    asked = []

    def ask(texts):
        asked.extend(texts)
        return list(map(detector, texts))

    [outcome] = greedy.in_step([greedy.search(text, recipe, budget, Random(0))], ask)
    assert outcome.queries == len(asked) <= budget
    return outcome.text


@pytest.mark.parametrize("recipe", [greedy.deepwordbug(), greedy.textbugger(lambda word: ["pier"])])
def test_the_search_edits_what_matters_and_stops_when_the_text_passes(recipe):
    def detector(text):
        words = text.split()
        value = 3 * ("harbor" in words) + 2 * ("dish" in words) + ("egg" in words)
        return Answer(value, value <= 1)

    assert set(TEXT.split()) - set(run_search(recipe, TEXT, 200, detector).split()) == {"harbor", "dish"}


@pytest.mark.parametrize("budget", [2, 3, 10, 57, 2000])
def test_the_budget_and_the_limits_hold_against_a_detector_that_never_yields(budget):
    text = tiny.machine(0, 140)

    def detector(other):
        return Answer(-Levenshtein.distance(text, other), False)

    assert 0 < Levenshtein.distance(text, run_search(greedy.deepwordbug(), text, budget, detector)) <= 30
    assert (
        0 < run_search(greedy.textbugger(lambda word: ["z" * 20]), text, 2000, detector).count("z" * 19) <= 28
    )
    assert (
        run_search(greedy.deepwordbug(), text, budget, lambda t: Answer(1 if t == text else math.inf, False))
        == text
    )


def test_every_attack_runs_and_the_report_slices_by_it(hapda, jsonl, sampling, writers, tmp_path):
    pairs = jsonl(
        "pairs.jsonl", [{"human": tiny.human(n, 30), "machine": tiny.machine(n, 30)} for n in range(3)]
    )
    local = ["--model", sampling.model, "--dtype", "float32", "--detector", "likelihood"]
    helpers = ["--rewriter", writers["chat"], "--synonym-model", writers["masked"], "--budget", 30]
    out = tmp_path / "attacked.jsonl"
    assert hapda("attack", pairs, "--attack", "all", "--out", out, *local, *helpers).returncode == 0
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert {row["attack"] for row in rows if row["label"] == "human"} == {"none"}

    def texts(name):
        return [row["generation"] for row in rows if (row["attack"], row["label"]) == (name, "machine")]

    assert all(texts(name) != texts("none") for name in BY_MODEL)
    for name in GREEDY:
        before, after = ([r.score for r in score(texts(n), sampling, ["likelihood"])] for n in ("none", name))
        assert (np.array(after) < before).all()
    hapda("report", out, "--out", tmp_path / "r", *local)
    report = json.loads((tmp_path / "r/report.json").read_text())
    slices = report["slices"]["attack"]
    assert set(slices) == {"none", *BY_RULE, *BY_MODEL, *GREEDY} and report["counts"]["groups"] == 3
    assert {(one["counts"]["human"], one["counts"]["machine"]) for one in slices.values()} == {(3, 3)}


def test_refusals(hapda, jsonl):
    source = jsonl("a.jsonl", [{"text": TEXT}])
    assert [row["attack"] for row in hapda("attack", source, "--attack", "number").rows] == ["none", "number"]
    for wrong in (
        ["--attack", "nothing"],
        ["--out", source],
        ["--out", source.with_suffix(".csv")],
        ["--budget", 0],
    ):
        assert hapda("attack", source, *wrong).returncode == 2
