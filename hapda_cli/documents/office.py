"""The text of Word and PDF files, with tables and lists marked as the canonical rules expect."""

import io
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from hapda_cli.errors import InputError

from . import limits

log = logging.getLogger(__name__)

_LONGEST_CELL_WORDS = 40
_WORD_EXTRAS = re.compile(
    r'----Image alt text---->[^<]*<|----[\w./ ]{1,200}----|<a href="[^"]*">|</a>'
    r"|<latex>[^\n]{0,5000}?</latex>"
)
_WORD_LIST_MARK = re.compile(r"\A\t*(?:--|\w{1,6}\))\t")
_CODE_STYLES = ("code", "preformatted", "verbatim")


def table_row(cells: Sequence[str]) -> str | None:
    """A row between bars, or None if the table only lays out paragraphs."""
    words = [cell.split() for cell in cells]
    if len(cells) < 2 or max(map(len, words)) > _LONGEST_CELL_WORDS:
        return None
    return "| " + " | ".join(map(" ".join, words)) + " |"


def fenced(code: str) -> str:
    return f"~~~\n{code}\n~~~"


def word_text(data: bytes) -> str:
    from docx2python import docx2python

    stream = io.BytesIO(data)
    limits.check_office_file(stream, limits.WORD_XML_BYTES)
    quiet = warnings.catch_warnings(action="ignore")  # about styles of numbering, which is dropped anyway
    with quiet, docx2python(stream, duplicate_merged_cells=False) as document:
        return "\n\n".join(block for block in _word_blocks(document.body_pars) if block.strip())


def _word_blocks(tables: Any) -> Iterator[str]:
    for table in tables:
        for row in table:
            cells = ["\n\n".join(map(_word_paragraph, cell)) for cell in row]
            yield table_row(cells) or "\n\n".join(cells)


def _word_paragraph(paragraph: Any) -> str:
    text = _WORD_EXTRAS.sub("", "".join(paragraph.run_strings))
    if any(style in paragraph.style.lower() for style in _CODE_STYLES):
        return fenced(text)
    if paragraph.list_position[0] is not None:
        return _WORD_LIST_MARK.sub("" if paragraph.style.startswith("Heading") else "- ", text)
    return text


def pdf_text(data: bytes, name: str) -> str:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise InputError("the PDF is encrypted; save a copy without a password") from error
        raise
    pages, characters = [], 0
    with closing(document):
        if len(document) > limits.PDF_PAGES:
            raise InputError(f"the PDF has more than the limit of {limits.PDF_PAGES:,} pages")
        for page in document:
            with closing(page), closing(page.get_textpage()) as layer:
                characters += layer.count_chars()
                limits.check_length(characters)
                pages.append(layer.get_text_bounded())
    blank = sum(not page.strip() for page in pages)
    if blank == len(pages):
        raise InputError("the PDF holds no text; if it is a scan, run OCR on it first")
    if blank:
        log.warning("%s: %d of %d pages hold no text, and may be scans.", name, blank, len(pages))
    # PDFium puts a control character for a hyphen that ends a line.
    return re.sub("[\x02\ufffe](?:\r\n)?", "-\n", "\n\f".join(pages)).replace("\r\n", "\n")
