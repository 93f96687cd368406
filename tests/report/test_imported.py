"""`hapda report` on other detectors' scores, which needs no model."""

import csv
import json
import random

import pytest
from markdown_it import MarkdownIt
from sklearn.metrics import roc_auc_score

from hapda_cli.documents import Columns
from hapda_cli.stages.report_data import read_benchmark
from tests.report.data import write_jsonl

HOSTILE = "a|<img src=x onerror=alert(1)>\n[b](c) *d* \u202e"
SPELLED = r"a|<img src=x onerror=alert(1)>\n[b](c) *d* \u202e"


def pairs(count=120):
    return [
        {"id": n, "human": f"human {n // 2}", "machine": f"machine {n}", "domain": "ab"[n % 2], "year": n % 3}
        for n in range(count)
    ]


def score_rows(detector="tool", shift=1.5):
    draw = random.Random(0)
    sides = (("human", 0), ("machine", shift))
    return [[n, label, detector, draw.gauss(mean, 1)] for n in range(120) for label, mean in sides]


@pytest.fixture
def run(hapda, tmp_path):
    def run(*options, records=None, scores=None, out="out"):
        data = write_jsonl(tmp_path / "data.jsonl", records or pairs())
        with (tmp_path / "scores.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows([["id", "label", "detector", "score"], *(scores or score_rows())])
        done = hapda(
            "report", data, "--detector", "none", "--scores", stream.name, "--out", tmp_path / out, *options
        )
        done.files = {path.suffix: path.read_text() for path in (tmp_path / out).glob("*")}
        done.report = json.loads(done.files.get(".json", "null"))
        return done

    return run


def test_scores_join_on_id_and_label(run):
    rows = score_rows()[::-1]
    done = run("--by", "year", scores=[*rows[1:], [*rows[0][:3], ""], ["stranger", "human", "tool", 9]])
    tool = done.report["detectors"]["tool"]
    expected = roc_auc_score([row[1] == "machine" for row in rows[1:]], [row[3] for row in rows[1:]])
    assert (done.returncode, tool["auroc"], tool["unscored"]) == (0, pytest.approx(expected, abs=1e-6), 1)
    assert f"{expected:.3f}" in done.stdout
    assert done.report["counts"].items() >= {"human": 120, "distinct_human": 60, "groups": 60}.items()
    assert {column: list(values) for column, values in done.report["slices"].items()} == {
        "domain": ["a", "b"],
        "year": ["0", "1", "2"],
    }


def test_the_order_of_the_data_changes_no_byte(run):
    assert run().files == run(records=pairs()[::-1]).files


def test_baseline_gates_on_the_tolerance(run, tmp_path):
    run(out="old")
    baseline = ("--baseline", tmp_path / "old" / "report.json")
    assert run(*baseline, "--tolerance", 0).returncode == 0
    assert run(*baseline, scores=score_rows(shift=2)).returncode == 0
    assert run(*baseline, "--tolerance", 0.5, scores=score_rows(shift=1)).returncode == 0
    worse = run(*baseline, scores=score_rows(shift=1))
    assert worse.returncode == 1
    assert all(
        "tool: AUROC was" in text.replace("\\", "")
        for text in (worse.stdout, *map(worse.files.get, (".md", ".html")))
    )
    assert run(*baseline, scores=score_rows("renamed")).returncode == 1
    assert "another data_digest" in run(*baseline, records=pairs(100)).stderr
    assert run(*baseline, out="old").returncode == 2


@pytest.mark.parametrize(
    "contents", ["", "[]", '{"version": 2, "detectors": {}}', '{"version": 1, "detectors": {}}']
)
def test_a_baseline_that_could_never_fail_is_refused(run, tmp_path, contents):
    (tmp_path / "old.json").write_text(contents)
    done = run("--baseline", tmp_path / "old.json")
    assert (done.returncode, done.report) == (2, None)
    assert "old.json" in done.stderr


def test_a_bad_record_is_counted_and_outranks_a_regression(run, tmp_path):
    run(out="old")
    records = [*pairs(), {"id": "bad", "human": 7, "machine": "text"}]
    done = run("--baseline", tmp_path / "old" / "report.json", records=records, scores=score_rows(shift=0))
    assert (done.returncode, done.report["counts"]["failed"]) == (3, 1)
    assert "line 121" in done.report["warnings"][0]


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ([[0, "1", "tool", 1]], "not human or machine"),
        ([[0, "human", "tool", "high"]], "not a finite number"),
        ([[0, "human", "tool", "inf"]], "not a finite number"),
        ([[0, "human", "tool", 1], [0, "human", "tool", 2]], "another score"),
        ([["stranger", "human", "tool", 1]], "match a text"),
    ],
)
def test_bad_scores_are_refused(run, scores, cause):
    done = run(scores=scores)
    assert (done.returncode, done.report) == (3, None)
    assert "scores.csv" in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--by", "genre"], "domain, file, length"),
        (["--max-words", "30,x"], "word counts"),
        (["--max-words", "30"], "whole texts"),
        (["--detector", "rank"], "another detector"),
        (["--tolerance", "nan"], "from 0 to 1"),
    ],
)
def test_wrong_usage_is_refused(run, options, cause):
    done = run(*options)
    assert (done.returncode, done.report) == (2, None)
    assert cause in done.stderr


def test_unlabelled_data_is_refused(run):
    done = run(records=[{"id": 0, "text": "no label"}])
    assert done.returncode == 2
    assert "--label-column" in done.stderr


def test_one_label_and_constant_scores_still_give_a_report(run):
    records = [{"id": n, "text": f"text {n}", "label": "human"} for n in range(3)]
    done = run(records=records, scores=[[n, "human", "tool", 5] for n in range(3)])
    assert (done.returncode, done.report["detectors"]["tool"]["auroc"]) == (0, None)
    assert "one label" in done.stderr
    assert "nan" not in done.files[".html"]


def test_samples_are_nested_keep_pairs_whole_and_ignore_order(tmp_path):
    singles = [{"text": f"text {n}", "label": "human" if n < 50 else "machine"} for n in range(53)]

    def sample(size, step):
        files = [
            write_jsonl(tmp_path / f"{n}.jsonl", rows[::step]) for n, rows in enumerate((pairs(), singles))
        ]
        return read_benchmark(files, Columns(), size)[0]

    chosen = sample(10, 1)
    assert [document.label for document in chosen] == ["human", "machine"] * 10 + ["human"] * 10 + [
        "machine"
    ] * 3
    assert [d.fields["pair"] for d in chosen[:20:2]] == [d.fields["pair"] for d in chosen[1:20:2]]
    assert {d.text for d in chosen} == {d.text for d in sample(10, -1)} < {d.text for d in sample(20, 1)}


@pytest.fixture
def hostile(run):
    records = [record | {"domain": HOSTILE + record["domain"]} for record in pairs()]
    return run(records=records, scores=score_rows(f"{HOSTILE}!") + score_rows(f"{HOSTILE}!+hapda", shift=2))


def test_names_stay_text_in_markdown(hostile, open_page):
    page = open_page(MarkdownIt().enable("table").render(hostile.files[".md"]))
    assert page.locator("img, a, em").count() == 0
    assert page.locator("table").last.locator("td:first-child").all_text_contents() == [
        f"{SPELLED}a",
        f"{SPELLED}b",
    ]


def test_page_draws_curves_on_a_logarithmic_axis(hostile, open_page):
    page = open_page(hostile.files[".html"])
    assert page.locator("img, script").count() == 0
    assert "\u202e" not in page.inner_text("body")
    assert "HAPDA weights against plain detectors" in page.locator("h2").all_text_contents()
    assert page.locator("polyline.area").count() == 4

    plot = page.locator("figure > svg").first
    x, y = ({text.text_content(): float(text.get_attribute(axis)) for text in plot.locator(ticks).all()}
            for axis, ticks in (("x", "text[x]:not(.end)"), ("y", "text.end")))  # fmt: skip
    assert x["1%"] - x["0.1%"] == pytest.approx((x["100%"] - x["1%"]) / 2, abs=0.2)
    points = plot.locator("polyline.curve").first.evaluate("line => [...line.points].map(p => [p.x, p.y])")
    height = min(down for across, down in points if across <= x["1%"] + 0.1)
    drawn = 1 - height / (y["0%"] - y["100%"])
    assert drawn == pytest.approx(hostile.report["detectors"][f"{HOSTILE}!"]["tpr_at_fpr"]["0.01"], abs=0.001)

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
