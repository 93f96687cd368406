import random
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hapda_cli.documents import canonicalise, original_offsets, read_documents, sentence_ends

FIXTURES = Path(__file__).parent / "fixtures"
ESSAY = (FIXTURES / "essay.md").read_text(encoding="utf-8")
CLEAN = canonicalise(ESSAY).text
BEFORE = "The ferry left before dawn, and nobody on the quay waved."
AFTER = "By noon the weather had turned and the captain regretted it."
# Cyrillic and Greek twins of Latin letters, as RAID's attack uses them.
TWINS = str.maketrans(
    "aecpyoxiABEKOMHTICN",
    "\u0430\u0435\u0441\u0440\u0443\u043e\u0445\u0456\u0391\u0412\u0395\u041a\u039f\u041c\u0397\u0422\u0406\u0421\u039d",
)


def wrapped(width):
    lines = [part for line in ESSAY.splitlines() for part in textwrap.wrap(line, width) or [""]]
    return "\r\n".join(lines)


def widened():
    chance = random.Random(0)
    return "".join("  " if c == " " and chance.random() < 0.2 else c for c in ESSAY)


SAVED = {
    "utf-16": ESSAY.encode("utf-16"),
    "byte-order mark": ESSAY.encode("utf-8-sig"),
    "windows": ESSAY.replace("'", "\u2019").replace(" - ", "\u2014").encode("cp1252"),
    "plain": ESSAY.replace("*", "").replace("## ", "").replace("# ", "").encode(),
    "no-break spaces": ESSAY.replace(" ", "\u00a0").encode(),
    "decomposed": ESSAY.replace("é", "e\u0301").replace("fi", "\ufb01").encode(),
    "typed line breaks": ESSAY.replace("\n", "\\n").encode(),
    "homoglyphs": ESSAY.translate(TWINS).encode(),
    "zero width": "\u200b".join(ESSAY).encode(),
    "whitespace": widened().encode(),
    **{f"wrapped at {width}": wrapped(width).encode() for width in (40, 60, 72, 80)},
}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_words_give_the_same_text(form, tmp_path):
    (tmp_path / "essay.txt").write_bytes(SAVED[form])
    [document] = read_documents([tmp_path])
    assert canonicalise(document.text).text == CLEAN


@pytest.mark.parametrize("name", ["essay.docx", "essay.html", "essay.pdf"])
def test_an_office_suites_files_give_the_same_text(name):
    """LibreOffice made them from the essay, with a table, running headers, page numbers and hyphenation."""
    [document] = read_documents([FIXTURES / name])
    prose = canonicalise(document.text)
    assert prose.text == CLEAN
    assert prose.set_aside == {"table": 9}


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("a\u2014b, a \u2013 b, a--b, a - b, 1\u20132", "a - b, a - b, a - b, a - b, 1-2"),
        ("`` Do n't , '' he said . I \u2019 m ( not ) sure", "\"Don't,\" he said. I'm (not) sure"),
        ("He said \u201c go on \u201d and left", 'He said "go on" and left'),
        ("Wait\u2026 no . . . yes....", "Wait... no... yes..."),
        ("## A **bold** _plan_ for `my_file`", "A bold plan for my_file"),
        ("See [the map](https://example.org/a_(b)) ![a cat](cat.png) now [3].", "See the map now."),
        ("2*3 is 2 * 3, or .5 of 12", "2*3 is 2 * 3, or .5 of 12"),
        ("One<br />two &amp; <b>three</b> <|endoftext|> [red]", "One two & three <|endoftext|> [red]"),
        ("a well-\nknown hyphen-\nation, pre-\nand post-war", "a well-known hyphenation, pre- and post-war"),
        (
            "it was late and we were all\n- or nearly all - asleep",
            "it was late and we were all - or nearly all - asleep",
        ),
        ("> 1. Rinse the jar first.\n> 2. Then dry it.", "Rinse the jar first. Then dry it."),
    ],
)
def test_one_form_for_each_mark(text, canonical):
    assert canonicalise(text).text == canonical


@pytest.mark.parametrize(
    ("kind", "block"),
    [
        ("code", "```python\nprint the answer\n```"),
        ("code", "def area(r):\n    # a circle\n    return 3 * r * r"),
        ("table", "| Port | Boats |\n|---|---|\n| Oban | many |"),
        ("table", "Port\tBoats\tCrew\nOban\tmany\tfew"),
        ("outline", "I. Opening\n- The hook\n- Some background\n- My thesis"),
        ("url", "https://example.org/ferries?day=1"),
        ("references", "Works Cited\n\nHarbour Board. Annual Accounts. Town Press,\n1999. Print."),
        ("repeat", BEFORE),
    ],
)
def test_what_is_not_prose_is_set_aside_and_counted(kind, block):
    prose = canonicalise(f"{BEFORE}\n\n{block}\n\n{AFTER}")
    assert prose.text == f"{BEFORE} {AFTER}"
    assert list(prose.set_aside) == [kind]
    assert prose.words == 22


def test_a_repeated_passage_counts_once():
    prose = canonicalise(ESSAY * 3)
    assert prose.text == CLEAN
    assert prose.set_aside == {"repeat": 2 * prose.words}
    assert canonicalise("round and " * 500).text == "round and"


def test_disguises_are_counted():
    assert canonicalise("\u0430 c\u0430t s\u200bat").text == "a cat sat"
    assert canonicalise("\u0430 c\u0430t s\u200bat").disguised == 3
    assert canonicalise("\ufeffA family \U0001f468\u200d\U0001f469 in a caf\u00e9").disguised == 0


@pytest.mark.parametrize(
    "text",
    [
        "Паром ушёл на рассвете, а мы остались.",  # noqa: RUF001
        "Το πλοίο έφυγε και ο καιρός άλλαξε.",  # noqa: RUF001
        "The sign over the door said мы с вами, which nobody there could read.",  # noqa: RUF001
        "The \u03b1 chain binds TNF\u03b1 at 5 \u03bcm.",
    ],
)
def test_real_cyrillic_and_greek_stay(text):
    prose = canonicalise(text)
    assert (prose.text, prose.disguised) == (text, 0)


def test_offsets_lead_back_to_the_original():
    text = "# Title\r\n\r\nThe **\ufb01rst** c\u0430t\u200b ran\u2026 a hyphen-\r\nated mile."
    canonical = canonicalise(text).text
    starts, ends = original_offsets(text)
    spans = {"first": "\ufb01rst", "cat": "c\u0430t", "ran...": "ran\u2026", "hyphenated": "hyphen-\r\nated"}
    for word, original in spans.items():
        at = canonical.index(word)
        assert text[starts[at] : ends[at + len(word) - 1]] == original


PIECES = [
    *" \n\t\f\r*_-.#>[]()<&\\`'\"|~=1an,:\u0430\u0436\u0301\u200b\u2022\u201c\u2014\u2026\u00ad\ufb01",
    *(
        "\n\n",
        "- ",
        "1. ",
        "word ",
        "The cat",
        "```",
        "&amp;",
        "http://a",
        "<b>",
        "References",
        "n't",
        "](x)",
    ),
]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text(max_size=60)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(texts)
def test_canonical_text_is_one_line_that_stands_still_and_maps_back(text):
    canonical = canonicalise(text).text
    assert canonical == " ".join(canonical.split())
    assert canonicalise(canonical).text == canonical
    starts, ends = original_offsets(text)
    assert len(starts) == len(ends) == len(canonical)
    assert list(starts) == sorted(starts)
    assert list(ends) == sorted(ends)
    for character, start, end in zip(canonical, starts, ends, strict=True):
        assert 0 <= start < end <= len(text)
        if character.isalnum() and text[start:end].isascii() and text[start] != "&":
            assert text[start:end] == character


def test_sentence_ends():
    assert sentence_ends('Dr. Lee left. "Why?" Nobody knew') == [13, 20, 32]
    assert sentence_ends("") == [0]
    sentences = [f"Boat number {n} came home late." for n in range(1000)]
    text = " ".join(sentences)
    assert sentence_ends(text) == [text.index(sentence) + len(sentence) for sentence in sentences]
    assert sentence_ends("on and " * 3000) == [21000]
