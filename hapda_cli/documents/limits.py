"""How much input is too much. Each limit lies far above a long thesis."""

import zipfile
from typing import BinaryIO

from hapda_cli.errors import InputError

MEGABYTE = 1_000_000

TEXT_CHARACTERS = 5_000_000
# A text or HTML file, or one row of a table. Tables themselves stream, and may be of any size.
RECORD_BYTES = 32 * MEGABYTE
# A file that must be held whole: PDF, Word, Excel, or JSON that is a single object.
FILE_BYTES = 256 * MEGABYTE
WORD_XML_BYTES = 50 * MEGABYTE
EXCEL_XML_BYTES = 1000 * MEGABYTE
PDF_PAGES = 5000
JSON_DEPTH = 100
HTML_DEPTH = 2000


def too_large(what: str, limit: int) -> InputError:
    return InputError(f"{what} is larger than the limit of {limit // MEGABYTE} MB")


def read_whole(stream: BinaryIO, limit: int) -> bytes:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise too_large("the file", limit)
    return data


def check_length(characters: int) -> None:
    if characters > TEXT_CHARACTERS:
        raise InputError(f"the text is longer than the limit of {TEXT_CHARACTERS:,} characters")


def check_office_file(stream: BinaryIO, xml_limit: int) -> None:
    """Refuse a Word or Excel file that is encrypted or would unpack to too much."""
    if stream.read(4) == b"\xd0\xcf\x11\xe0":
        raise InputError("the file is encrypted, or in an old Office format; save a copy without a password")
    with zipfile.ZipFile(stream) as archive:
        # zipfile never unpacks more than a member declares. Pictures are not unpacked at all.
        sizes = (m.file_size for m in archive.infolist() if "/media/" not in m.filename)
        if sum(sizes) > xml_limit:
            raise too_large("once unpacked, the file", xml_limit)
    stream.seek(0)
