"""Keeping users' text inert wherever it is shown."""

import re

# Controls, line separators, direction overrides, invisible spaces, and the surrogates that stand for
# undecodable bytes in file names. Joiners stay, since Persian, Indic scripts and emoji need them.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff]"
)
_MARKDOWN_MARK = re.compile(r"[\\`*_\[\]<>|&~$@#:]|(?<=www)\.")


def _spell(character: str) -> str:
    return character.encode("unicode_escape").decode()


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would obey spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: _spell(match[0]), text)


def printable_lines(text: str) -> str:
    """Like `printable`, but line breaks and tabs are kept."""
    return _UNPRINTABLE.sub(lambda match: match[0] if match[0] in "\t\n\f\r" else _spell(match[0]), text)


def markdown_text(text: str) -> str:
    """`text` as literal Markdown that is safe inside a table cell."""
    return _MARKDOWN_MARK.sub(r"\\\g<0>", printable(text))
