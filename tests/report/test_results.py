"""What `hapda score` shows: the terminal views and the page."""

import csv
import io
import json
import re
from dataclasses import replace

import pytest

from hapda_cli.cli.results import MOST_ROWS, show_results
from hapda_cli.evaluate.page import render_page
from hapda_cli.evaluate.wording import frequency
from hapda_cli.records import Document, Passage, Prose, Result

HOSTILE = "=1+[red]x[/red]:smile:\x1b[2J\x9b\u202e<img src=x>\udcff"
SPELLED = r"=1+[red]x[/red]:smile:\x1b[2J\x9b\u202e<img src=x>\udcff"
OPENING, MARKED = "The ferry was late.\n\n", "Ferries <b>foster</b> vital links."
TEXT = f"{OPENING}{MARKED} <script>alert(1)</script> 🚢"


def result(name, verdict="not-flagged", p_value=0.5, text=TEXT, **fields):
    fields = {"score": -1.5, "scores": {"likelihood": -1.5, "likelihood+hapda": -2.25, "lrr": None}} | fields
    return Result(Document(name, text), verdict, "abc", p_value=p_value, prose=Prose(text, 60), **fields)


def mixed(name="essay.txt"):
    passage = Passage(len(OPENING), len(OPENING + MARKED), 3.0)
    tokens = [
        Passage(*word.span(), 2.0 if "vital" in word[0] else -0.5) for word in re.finditer(r"\s*\S+", TEXT)
    ]
    # The last character takes two tokens.
    tokens.append(Passage(len(TEXT) - 1, len(TEXT), 0.25))
    return result(name, "mixed", 0.004, passages=(passage,), flagged_share=0.4, tokens=tuple(tokens))


@pytest.fixture
def shown(capsys):
    def shown(results, output_format="table"):
        show_results(results, output_format, 0.01)
        return capsys.readouterr()

    return shown


def test_one_document_is_explained_in_words(shown):
    text = " ".join(shown([mixed()]).out.split())
    for expected in ("40% of this", "1 in 250", "line 3", MARKED, "likelihood -1.500 -2.250", "not proof"):
        assert expected in text


@pytest.mark.parametrize(
    ("p_value", "words"), [(0.43, "43%"), (0.0121, "1 in 82"), (1 / 229, "1 in 220"), (0, "under 1 in 1,000")]
)
def test_rarity_is_never_overstated(p_value, words):
    assert frequency(p_value) == words


def test_table_puts_the_strongest_first_and_counts_chance_flags(shown):
    weak = [result(f"weak{n}", p_value=0.9) for n in range(MOST_ROWS + 97)]
    others = [result("short", "undecided", None), result("near", p_value=0.02), mixed("part")]
    captured = shown([*weak, *others, result("whole", "machine", 0.001)])
    assert re.findall(r"60  ([a-z]+)", captured.out) == [
        *("whole", "part", "near"),
        *["weak"] * (MOST_ROWS - 3),
    ]
    text = " ".join(captured.out.split())
    assert "1,000 strongest of 1,101" in text
    assert "all 1,100 judged documents, expect about 11 to be flagged" in text
    assert captured.err == "1,101 documents: 1 machine, 1 mixed, 1,098 not flagged, 1 undecided.\n"


def test_a_pipe_gets_each_line_before_the_next_result(capsys):
    def results():
        yield result("a")
        assert json.loads(capsys.readouterr().out)["id"] == "a"
        yield result("b", "machine")

    assert show_results(results(), None, 0.01) == {"not-flagged": 1, "machine": 1}


@pytest.mark.parametrize("copies", [1, 2])
def test_hostile_text_stays_text_in_a_terminal(shown, copies):
    hostile = result(HOSTILE, "mixed", text=HOSTILE, reason=HOSTILE, passages=(Passage(0, len(HOSTILE), 1),))
    text = shown([hostile] * copies).out
    assert SPELLED in text
    assert not set(text) & set("\x1b\x9b\u202e")


def test_hostile_text_stays_text_in_json_and_csv(shown):
    line = shown([result(HOSTILE)], "jsonl").out
    assert line.isascii()
    assert json.loads(line)["id"] == HOSTILE
    (row,) = csv.DictReader(io.StringIO(shown([mixed(HOSTILE)], "csv").out))
    assert (row["id"], row["score"], row["lrr"], row["passages"]) == (f"'{SPELLED}", "-1.5", "", "21-55")


def test_page_shows_the_exact_text_with_its_passage_marked(open_page):
    page = open_page(render_page([mixed(HOSTILE)], 0.01))
    assert page.locator(".text").text_content() == TEXT
    assert page.locator("mark[data-passage]").all_text_contents() == [MARKED]
    assert page.locator("mark[data-passage] .strong").all_text_contents() == [" vital"]
    assert page.locator("h2").text_content() == SPELLED
    assert page.locator("script, img, b").count() == 0
    assert "not proof" in page.inner_text("body")


def test_page_gives_evidence_on_hover(open_page):
    page = open_page(render_page([mixed()], 0.01))

    def tip(word):
        return page.get_by_text(word).evaluate("token => getComputedStyle(token, '::after').content")

    assert tip("vital") == "none"
    for word, evidence in (("vital", "+2.00"), ("🚢", "-0.25")):
        page.get_by_text(word).hover()
        assert evidence in tip(word)


def test_page_reads_without_colour_in_print_and_on_a_phone(open_page):
    failed = replace(result("scan.pdf" * 20, "error", None, text=""), reason="no text layer", score=None)
    page = open_page(render_page([failed, result("plain"), mixed()], 0.01))
    assert page.locator("h2").all_text_contents() == ["essay.txt", "plain", "scan.pdf" * 20]
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.emulate_media(media="print", forced_colors="active")
    cues = "mark => [getComputedStyle(mark).borderBottomStyle, getComputedStyle(mark, '::before').content]"
    assert page.locator("mark[data-passage]").evaluate(cues) == ["solid", '"passage 1"']
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) == 3
