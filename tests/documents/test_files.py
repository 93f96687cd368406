import gzip
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pypdfium2
import pytest

from hapda_cli.documents import canonicalise, limits, read_documents

FIXTURES = Path(__file__).parent / "fixtures"


def blank_pdf():
    document, stream = pypdfium2.PdfDocument.new(), io.BytesIO()
    document.new_page(200, 200)
    document.save(stream)
    return stream.getvalue()


def inflating_docx():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(limits.WORD_XML_BYTES + 1))
    return stream.getvalue()


UNREADABLE = {
    "scan.pdf": (blank_pdf, "OCR"),
    "locked.pdf": ((FIXTURES / "encrypted.pdf").read_bytes, "encrypted"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0" + bytes(500), "encrypted"),
    "cut.pdf": (lambda: (FIXTURES / "essay.pdf").read_bytes()[:500], "damaged"),
    "cut.docx": (lambda: (FIXTURES / "essay.docx").read_bytes()[:500], "damaged"),
    "cut.xlsx": (lambda: b"text", "damaged"),
    "cut.parquet": (lambda: b"PAR1", "damaged"),
    "photo.txt": (lambda: bytes(range(256)), "binary"),
    "old.doc": (lambda: b"", "save it as DOCX"),
    "bomb.docx": (inflating_docx, "once unpacked"),
    "bomb.txt.gz": (lambda: gzip.compress(b"a" * (limits.RECORD_BYTES + 1), 1), "larger than the limit"),
    "long.txt": (lambda: b"a " * limits.TEXT_CHARACTERS, "longer than the limit"),
    "deep.html": (lambda: b"<div>" * 100_000, "nests deeper"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_names_its_cause_and_the_run_goes_on(name, tmp_path):
    content, cause = UNREADABLE[name]
    (tmp_path / name).write_bytes(content())
    (tmp_path / "z.txt").write_text("Fine.")
    failed, fine = read_documents([tmp_path])
    assert failed.error.startswith(f"{tmp_path / name}: ")
    assert cause in failed.error
    assert fine.text == "Fine."


def test_a_folder_is_walked_in_order_past_loops_and_oddities(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("c.txt", "b/inner.md", "a [1].txt", ".hidden.txt", "~$lock.docx", os.fsdecode(b"d\xff.txt")):
        (tmp_path / name).write_text("")
    (tmp_path / "b" / "up").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    os.mkfifo(tmp_path / "pipe")
    found = [(d.id.removeprefix(f"{tmp_path}/"), bool(d.error)) for d in read_documents([tmp_path])]
    readable = [(name, False) for name in ("a [1].txt", "b/inner.md", "c.txt", "d\\xff.txt")]
    assert found == [*readable, ("pipe", True), ("self", True)]


def test_patterns_and_missing_paths(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a[1].txt", "b.md", "sub/c.txt"):
        (tmp_path / name).write_text(name)
    assert [d.text for d in read_documents([f"{tmp_path}/**/*.txt"])] == ["a[1].txt", "sub/c.txt"]
    assert [d.text for d in read_documents([f"{tmp_path}/**"])] == ["a[1].txt", "b.md", "sub/c.txt"]
    literal, missing = read_documents([tmp_path / "a[1].txt", tmp_path / "none.txt"])
    assert literal.text == "a[1].txt"
    assert "no such file" in missing.error


def test_folder_names_label_their_files(tmp_path):
    for folder in ("human", "machine", "other"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.txt").write_text("text")
    assert [d.label for d in read_documents([tmp_path], labelled=True)] == ["human", "machine", None]


def test_only_the_visible_text_of_a_page_is_read(tmp_path):
    (tmp_path / "a.html").write_text(
        "<title>Tab</title><script>run()</script><nav>Home</nav><p>One <b>wo</b>rd.<p>Two<br>lines."
        "<!-- no --><pre>x = 1</pre><ul><li><p>An item.</ul>"
        "<table><tr><td>A table that only lays out text.</table>"
    )
    [document] = read_documents([tmp_path])
    assert (
        canonicalise(document.text).text == "One word. Two lines. An item. A table that only lays out text."
    )


def test_plain_text_loads_no_heavy_library():
    script = (
        "import sys; from hapda_cli.documents import *\n"
        "[document] = read_documents(sys.argv[1:])\n"
        "assert reason_not_to_judge(canonicalise(document.text), ['en']) is None\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, FIXTURES / "essay.md"], text=True).split()
    heavy = {"numpy", "pyarrow", "openpyxl", "pypdfium2", "docx2python", "py3langid", "spellchecker"}
    assert heavy.isdisjoint(loaded)
