"""Read what people bring, reduce it to canonical prose, and know when not to judge it."""

from .canonical import CANONICAL_VERSION, canonicalise, original_offsets
from .judging import language_of, reason_not_to_judge
from .sentences import sentence_ends

__all__ = ["CANONICAL_VERSION", "canonicalise", "language_of", "original_offsets", "reason_not_to_judge", "sentence_ends"]
