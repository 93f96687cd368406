"""Read what people bring, reduce it to canonical prose, and know when not to judge it."""

from .canonical import CANONICAL_VERSION, canonicalise, original_offsets
from .columns import Columns
from .judging import language_of, reason_not_to_judge
from .layout import Origin
from .reading import read_documents, read_rows
from .sentences import sentence_ends
from .tables import spreadsheet_safe

__all__ = [
    "CANONICAL_VERSION",
    "Columns",
    "Origin",
    "canonicalise",
    "language_of",
    "original_offsets",
    "read_documents",
    "read_rows",
    "reason_not_to_judge",
    "sentence_ends",
    "spreadsheet_safe",
]
