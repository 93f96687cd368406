import gzip
import io
import json
import logging
import os
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hapda_cli.documents import Columns, limits, read_documents, read_rows, spreadsheet_safe
from hapda_cli.documents.sources import packed_for
from hapda_cli.errors import InputError, UsageError

ROWS = [{"id": "a", "text": 'Café, "late";\nagain'}, {"id": "b", "text": "Second"}]
EXPECTED = [(row["id"], row["text"]) for row in ROWS]
CELL = '"Café, ""late"";\nagain"'
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def workbook(*rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Answers")
    for row in rows:
        sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def parquet(rows):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), stream)
    return stream.getvalue()


SAVED = {
    "clean.csv": f"id,text\na,{CELL}\nb,Second\n".encode(),
    "semicolons.csv": f"ID; Text \r\na;{CELL}\r\nb;Second".encode("utf-8-sig"),
    "declared.csv": f"sep=;\nid;text\na;{CELL}\nb;Second\n".encode("cp1252"),
    "titled.csv": f"Essay,\nExported,today\n,\nid,text\n\na,{CELL}\n,\nb,Second\n".encode(),
    "unicode.tsv": f"id\ttext\r\na\t{CELL}\r\nb\tSecond\r\n".encode("utf-16"),
    "rows.jsonl": f"\ufeff{JSON_LINES}\n".encode(),
    "powershell.jsonl": JSON_LINES.encode("utf-16"),
    "lines.json": JSON_LINES.encode(),
    "array.jsonl": json.dumps(ROWS).encode(),
    "array.json": json.dumps(ROWS, indent=2).encode("utf-8-sig"),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}).encode(),
    "columns.json": json.dumps({"id": ["a", "b"], "text": [text for _, text in EXPECTED]}, indent=1).encode(),
    "book.xlsx": workbook(["Class 9"], [], ["Id", "Answer"], EXPECTED[0], [], EXPECTED[1]),
    "rows.parquet": parquet(ROWS),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, labelled=False, **columns):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_documents([tmp_path / name], Columns(**columns), labelled=labelled))

    return read


@pytest.mark.parametrize("packing", ["", ".gz", ".zst"])
@pytest.mark.parametrize("name", SAVED)
def test_every_form_of_a_table_reads_alike(name, packing, tmp_path):
    path = tmp_path / (name + packing)
    with path.open("wb") as stream, packed_for(path, stream) as packed:
        packed.write(SAVED[name])
    assert [(d.id, d.text) for d in read_documents([path])] == EXPECTED


@pytest.mark.parametrize("name", ["clean.csv", "rows.jsonl", "array.json", "book.xlsx", "rows.parquet"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_is_known_by_its_first_bytes(name, pack, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(SAVED[name]))))
    assert [(d.id, d.text) for d in read_documents(["-"])] == EXPECTED


def test_a_live_pipe_yields_each_line_as_it_arrives(monkeypatch):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # a read that would wait ends the input instead, and fails the test
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as sender:
        monkeypatch.setattr(sys, "stdin", stdin)
        documents = read_documents(["-"])
        for word in ("one", "two"):
            sender.write(b'{"text": "%s"}\n' % word.encode())
            assert next(documents).text == word


def test_a_very_long_cell_and_an_unquoted_tsv(read):
    assert len(read("long.csv", "id,text\na," + "é" * 400_001)[0].text) == 400_001
    assert [d.text for d in read("a.tsv", 'id\ttext\na\t"Go," she said\nb\tok\n')] == ['"Go," she said', "ok"]


def test_a_broken_row_names_its_line_and_the_rest_are_read(read):
    lines = [
        b'{"text": "a"}',
        b"{oops",
        b"[1]",
        b'{"text": 4}',
        b'{"text": "\xff"}',
        b'{"text": "\\ud800", "n": NaN}',
    ]
    documents = read("a.jsonl", b"\n".join(lines))
    assert [d.text for d in documents] == ["a", "", "", "", "", "\ufffd"]
    for number, cause in enumerate(["JSON is broken", "not a JSON object", "not text", "not valid UTF-8"], 2):
        assert f"a.jsonl, line {number}: " in documents[number - 1].error
        assert cause in documents[number - 1].error

    wide, short, fine, unclosed = read("a.csv", 'id,text\na,b,c\nd\ne,fine\nf,"never closed\n')
    assert "line 2: the row has 3 cells" in wide.error
    assert "line 3: the row ends before" in short.error
    assert fine.text == "fine"
    assert "line 5: the row's quotation marks" in unclosed.error


def test_a_cut_off_archive_gives_its_rows_and_then_an_error(read):
    packed = gzip.compress("".join(f'{{"text": "{n**9}"}}\n' for n in range(3000)).encode())
    *whole, last = read("a.jsonl.gz", packed[:-500])
    assert len(whole) > 2000
    assert not any(d.error for d in whole)
    assert "damaged" in last.error


@pytest.mark.parametrize(
    ("header", "problem"),
    [
        ("text,content", "could be in 'text' or 'content'"),
        ("text,text", "'text (2)'"),
        ("q1,q2", "'q1', 'q2'"),
    ],
)
def test_unclear_columns_are_listed(read, header, problem):
    [document] = read("a.csv", f"{header}\nfirst,second\n3,essay\n")
    assert problem in document.error
    assert "--text-column" in document.error


def test_columns_can_be_named(read):
    [document] = read("a.csv", "Who,Q1,Q2\nkim,first,second\n", text="q2", id="who")
    assert (document.id, document.text, document.fields) == ("kim", "second", {"Q1": "first"})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"text": "a", "x": ' + "[" * 200 + "]" * 200 + "}", "nests deeper"),
        ("b.jsonl", "[" * 9000, "nests deeper"),
        ("a.json", "[" * 9000, "nests deeper"),
        ("c.jsonl", "x" * 20_000, "larger than the limit"),
        ("b.json", '["' + "x" * 200_000 + '"]', "larger than the limit"),
    ],
    ids=range(5),
)
def test_limits_on_records(read, monkeypatch, name, content, cause):
    monkeypatch.setattr(limits, "RECORD_BYTES", 10_000)
    assert cause in read(name, content)[0].error


RAID = {"id": "u", "source_id": "s", "domain": "news", "attack": "none", "generation": "t"}


@pytest.mark.parametrize(
    ("human", "machine", "mapping", "fields"),
    [
        (
            {**RAID, "model": "human"},
            {**RAID, "model": "gpt4"},
            "RAID",
            {"generator": "gpt4", "domain": "news"},
        ),
        (
            {"text": "t", "label": 0, "model": "human", "source": "wikihow"},
            {"text": "t", "label": 3, "model": "davinci", "source": "wikihow"},
            "SemEval",
            {"generator": "davinci", "domain": "wikihow"},
        ),
        (
            {"text": "t", "label": 1, "src": "cmv_human"},
            {"text": "t", "label": 0, "src": "sci_gen_machine_continuation_flan_t5_large"},
            "MAGE: label 1 is human",
            {"generator": "flan_t5_large", "domain": "sci_gen"},
        ),
        (
            {"question": "q", "answer": "t", "label": 0, "source": "eli5"},
            {"question": "q", "answer": "t", "label": 1, "source": "eli5"},
            "HC3",
            {"prompt": "q", "domain": "eli5"},
        ),
        (
            {"text": "t", "label": "human", "data_type": "story", "llm_type": "PaLM"},
            {"text": "t", "label": "llm", "data_type": "direct_prompt", "llm_type": "PaLM"},
            "in words",
            {"generator": "PaLM", "attack": "direct_prompt"},
        ),
        ({"text": "t", "generated": False}, {"text": "t", "generated": True}, "generated 1 is machine", {}),
    ],
)
def test_benchmark_labels(read, caplog, monkeypatch, human, machine, mapping, fields):
    monkeypatch.setattr(logging.getLogger("hapda_cli"), "propagate", True)
    caplog.set_level(logging.INFO)
    documents = read("a.jsonl", [human, machine], labelled=True)
    assert [d.label for d in documents] == ["human", "machine"]
    assert fields.items() <= documents[1].fields.items()
    [message] = caplog.messages
    assert mapping in message


def test_a_polarity_is_never_guessed(read):
    table = "text,label\nfirst,1\nsecond,0\n"
    with pytest.raises(UsageError, match="--machine-label"):
        read("a.csv", table, labelled=True)
    assert [(d.label, d.error) for d in read("a.csv", table)] == [(None, None)] * 2
    assert [d.label for d in read("a.csv", table, True, machine_label="0")] == ["human", "machine"]
    with pytest.raises(UsageError, match="leaves both"):
        read("a.csv", table, True, machine_label="AI")
    with pytest.raises(UsageError, match="does not fit"):
        read("a.csv", "text,label,model\nfirst,1,human\n", labelled=True)


@pytest.mark.parametrize(
    "record",
    [
        {"human": "h", "machine": "m", "domain": "news"},
        {"human_text": "h", "machine_text": "m", "model": "davinci", "source": "news"},
        {"abstract": "h", "machine_text": "prompt m", "machine_abstract": "m", "domain": "news"},
        {"question": "q", "human_answers": ["h"], "chatgpt_answers": ["m"], "source": "news"},
        {"original": "h", "rewritten": "m", "domain": "news"},
    ],
)
def test_a_pair_gives_two_documents(read, record):
    human, machine = read("a.jsonl", [{"id": 7, **record}], labelled=True)
    assert (human.id, human.text, human.label) == ("7/human", "h", "human")
    assert (machine.id, machine.text, machine.label) == ("7/machine", "m", "machine")
    assert human.group is not None
    assert human.group == machine.group
    assert (machine.fields["pair"], machine.fields["domain"]) == ("7", "news")


def test_parallel_lists_are_pairs(read):
    documents = read("a.raw_data.json", '{"original": ["h1", "h2"], "sampled": ["m1", "m2"]}')
    assert [d.text for d in documents] == ["h1", "m1", "h2", "m2"]
    assert documents[0].group == documents[1].group != documents[2].group


def test_groups_of_unpaired_records(read):
    excerpt = {"id": "news/17/gpt/0", "text": "t", "label": "machine", "generator": "gpt", "source": "news"}
    assert [d.group for d in read("a.jsonl", [excerpt, RAID, {"text": "t"}])] == ["news/17", "s", None]


def test_plain_rows(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("Scores\nid;score\na;0.5\nb;1;2\n")
    rows = read_rows(path)
    assert next(rows) == {"id": "a", "score": "0.5"}
    with pytest.raises(InputError, match=r"scores\.csv, line 4"):
        next(rows)


def test_cells_cannot_become_formulas():
    cells = ["=1+1", " @SUM(A1)", "-2", "\tx", "a=b", ""]
    assert list(map(spreadsheet_safe, cells)) == ["'=1+1", "' @SUM(A1)", "'-2", "'\tx", "a=b", ""]
