"""What is written where. The verdicts come from a stand-in, so that each test can choose them."""

import gzip
import io
import json
import logging
import sys
from datetime import datetime
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hapda_cli.documents import read_documents
from hapda_cli.errors import InputError, UsageError
from hapda_cli.records import Result
from hapda_cli.stages.classify import Outputs, classify

VERDICTS = {"bot": "machine", "part": "mixed", "own": "not-flagged"}
SCORES = {"machine": 2.0, "mixed": 1.0, "not-flagged": -1.0}
TEXTS = ["own é", "bot", "short", "part", "own again"]
ROWS = [{"id": number, "text": text, "note": "=1+1"} for number, text in enumerate(TEXTS)]
PLACES = {"kept": [0, 4], "flagged": [1, 3], "undecided": [2]}


class ByFirstWord:
    uncalibrated = None

    def score(self, documents):
        for document in list(documents):  # the real scorer also reads ahead, past the end of a file
            verdict = (
                "error" if document.error else VERDICTS.get(document.text.partition(" ")[0], "undecided")
            )
            yield Result(document, verdict, "", document.error, SCORES.get(verdict))


def run(*paths, **outputs):
    return list(classify(paths, ByFirstWord(), Outputs(**outputs)))


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.jsonl").write_text(lines(ROWS))
    return tmp_path / "in.jsonl"


@pytest.mark.parametrize(
    ("name", "encoding", "top", "row"),
    [
        ("a.jsonl", "utf-8", "", '{{ "id":{id}, "text":"{text}", "n":1.50 }}\r\n'),
        ("a.csv", "utf-8-sig", "Class 9;\r\nId;Text;Note\r\n", '{id};"{text}";"two\nlines"\r\n'),
        ("a.csv", "cp1252", "id,text\n", "{id},{text}\n"),
        ("a.tsv", "utf-16", "id\ttext\r\n", "{id}\t{text}\r\n"),
    ],
)
def test_text_tables_are_split_byte_for_byte(tmp_path, name, encoding, top, row):
    def saved(numbers):
        return (top + "".join(row.format(**ROWS[number]) for number in numbers)).encode(encoding)

    (tmp_path / name).write_bytes(saved(range(5)))
    run(tmp_path / name, folder=tmp_path / "out")
    assert files_in(tmp_path / "out") == sorted(f"{pile}/{name}" for pile in PLACES)
    for pile, numbers in PLACES.items():
        assert (tmp_path / "out" / pile / name).read_bytes() == saved(numbers)


@pytest.mark.parametrize(
    "shape",
    [
        list,
        lambda rows: {"version": 2, "data": rows},
        lambda rows: {k: [r[k] for r in rows] for k in ROWS[0]},
    ],
)
def test_json_keeps_its_shape(tmp_path, shape):
    (tmp_path / "a.json").write_text(json.dumps(shape(ROWS)))
    run(tmp_path / "a.json", flagged=tmp_path / "b.json.gz")
    assert json.loads(gzip.decompress((tmp_path / "b.json.gz").read_bytes())) == shape([ROWS[1], ROWS[3]])


def test_parquet_keeps_its_schema_across_batches(tmp_path):
    whole = pa.table(
        {
            "text": pa.array(TEXTS * 200, pa.large_string()),
            "number": pa.array(range(1000), pa.int16()),
            "kind": pa.array(["a", "b"] * 500).dictionary_encode(),
            "when": pa.array(range(1000), pa.timestamp("ns", "UTC")),
            "tags": [[{"n": n}] for n in range(1000)],
        },
        metadata={"origin": "test"},
    )
    pq.write_table(whole, tmp_path / "a.parquet", row_group_size=600)
    whole = pq.read_table(tmp_path / "a.parquet")
    run(tmp_path / "a.parquet", folder=tmp_path / "out")
    for pile, numbers in PLACES.items():
        written = pq.read_table(tmp_path / "out" / pile / "a.parquet")
        assert written.schema.equals(whole.schema, check_metadata=True)
        assert written.to_pylist() == whole.take([n for n in range(1000) if n % 5 in numbers]).to_pylist()


def test_a_workbook_keeps_its_types_and_text_stays_text(tmp_path):
    book, day = openpyxl.Workbook(), datetime(2020, 1, 2)
    for row in (["Class 9"], ["id", "text", "note", "day"], *([*row.values(), day] for row in ROWS)):
        book.active.append(row)
    for cell in book.active["C"][2:]:
        cell.data_type = "s"
    book.save(tmp_path / "a.xlsx")
    run(tmp_path / "a.xlsx", flagged=tmp_path / "b.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "b.xlsx").active
    assert sheet["A1"].value == "Class 9"
    assert list(sheet.values)[2:] == [(1, "bot", "=1+1", day), (3, "part", "=1+1", day)]
    assert sheet["C3"].data_type == "s"


def test_undecided_stay_with_the_kept_and_the_counts_add_up(table, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("hapda_cli"), "propagate", True)
    caplog.set_level(logging.INFO, "hapda_cli")
    table.write_text(lines(ROWS) + "{broken")
    run(table, kept=tmp_path / "kept.jsonl.zst", failed=tmp_path / "failed.jsonl")
    assert [d.id for d in read_documents([tmp_path / "kept.jsonl.zst"])] == ["0", "2", "4"]
    assert (tmp_path / "failed.jsonl").read_text() == "{broken\n"
    for part in ("6 read", "2 kept", "2 flagged (not written)", "1 undecided (in ", "1 failed"):
        assert part in caplog.text


def test_a_pair_is_one_record(table, tmp_path):
    pairs = [{"human": "own", "machine": "bot"}, {"human": "own", "machine": "own"}]
    table.write_text(lines(pairs))
    run(table, kept=tmp_path / "k.jsonl", flagged=tmp_path / "f.jsonl")
    assert (tmp_path / "f.jsonl").read_text() == lines(pairs[:1])
    assert (tmp_path / "k.jsonl").read_text() == lines(pairs[1:])


def test_documents_are_copied_and_a_second_run_moves_them(tmp_path):
    for name, text in {
        "a/essay.txt": "own",
        "b/essay.txt": "bot",
        "b/x.pdf": "no",
        "b/none.csv": "text\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    out = tmp_path / "out"
    run(tmp_path / "a", tmp_path / "b", folder=out)
    empty = [f"{pile}/b/none.csv" for pile in PLACES]
    assert files_in(out) == sorted(["kept/a/essay.txt", "flagged/b/essay.txt", "failed/b/x.pdf", *empty])
    (tmp_path / "a/essay.txt").write_text("part")
    run(tmp_path / "a", tmp_path / "b", folder=out)
    assert (out / "flagged/a/essay.txt").read_text() == "part"
    assert not (out / "kept/a/essay.txt").exists()


def test_it_filters_a_pipe(monkeypatch, capfd):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines(ROWS).encode())))
    run("-", flagged=Path("-"))
    assert capfd.readouterr().out == lines([ROWS[1], ROWS[3]])


def test_it_never_writes_over_or_among_its_input(table, tmp_path, monkeypatch):
    (tmp_path / "link.jsonl").symlink_to(table)
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/a.txt").write_text("bot")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.txt").symlink_to(tmp_path / "kept/a.txt")
    before = files_in(tmp_path)
    with table.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for path, outputs in [
            (table, {"kept": table}),
            (table, {"predictions": tmp_path / "link.jsonl"}),
            ("-", {"kept": table}),
            (tmp_path, {"folder": tmp_path / "out"}),
            (tmp_path / "kept/a.txt", {"folder": tmp_path}),
            (tmp_path / "links", {"folder": tmp_path}),
            (table, {"kept": tmp_path / "x.jsonl", "flagged": tmp_path / "x.jsonl"}),
            (table, {"kept": tmp_path / "x.jsonl", "flagged": tmp_path / "x.csv"}),
            (tmp_path / "kept/a.txt", {"kept": tmp_path / "x.txt"}),
        ]:
            with pytest.raises(UsageError):
                run(path, **outputs)
    assert files_in(tmp_path) == before
    assert table.read_text() == lines(ROWS)


def test_an_interrupted_run_leaves_earlier_outputs_alone(table, tmp_path):
    (tmp_path / "k.jsonl").write_text("earlier")
    results = classify(
        [table], ByFirstWord(), Outputs(kept=tmp_path / "k.jsonl", predictions=tmp_path / "p.json")
    )
    next(results)
    results.close()
    assert files_in(tmp_path) == ["in.jsonl", "k.jsonl"]
    assert (tmp_path / "k.jsonl").read_text() == "earlier"


def test_a_table_that_breaks_off_leaves_no_partial_output(tmp_path):
    path = tmp_path / "a.jsonl.gz"
    path.write_bytes(gzip.compress(lines(ROWS).encode())[:-6])
    assert [result.verdict for result in run(path, folder=tmp_path / "out")][-2:] == ["not-flagged", "error"]
    with pytest.raises(InputError, match="incomplete"):
        run(path, predictions=tmp_path / "p.json")
    assert files_in(tmp_path) == ["a.jsonl.gz", "out/failed/a.jsonl.gz"]


def test_predictions_cover_every_row(table, tmp_path):
    run(table, predictions=tmp_path / "p.json")
    scores = [-1.0, 2.0, -1e9, 1.0, -1.0]
    assert json.loads((tmp_path / "p.json").read_text()) == [
        {"id": n, "score": s} for n, s in enumerate(scores)
    ]
    run(table, predictions=tmp_path / "p.jsonl", predictions_format="semeval")
    assert (tmp_path / "p.jsonl").read_text() == lines({"id": n, "label": n % 2} for n in range(5))
