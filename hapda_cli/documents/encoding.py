"""Turn bytes into text."""

import logging
import re

from hapda_cli.errors import InputError

log = logging.getLogger(__name__)

# Left to guess among all it knows, the library takes disguised UTF-8 for a rare legacy encoding.
_USUAL = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")


def detect_encoding(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_USUAL, threshold=float("inf"), preemptive_behaviour=False)
    match = max(matches, key=lambda found: "utf_8" in found.could_be_from_charset, default=None)
    if match is None or _is_binary(str(match)):
        raise InputError(
            "the file is binary, or text in an encoding other than UTF-8, UTF-16 or Windows-1252"
        )
    if "utf_8" in match.could_be_from_charset:
        return "utf_8_sig" if match.bom else "utf_8"
    log.info("%s: read as %s.", name, match.encoding.replace("_", "-"))
    return match.encoding


def _is_binary(text: str) -> bool:
    """A stray control character does not make it so."""
    start = text[:10_000]
    return len(_CONTROL.findall(start)) > 1 + len(start) / 100


def decode(data: bytes, name: str) -> str:
    return data.decode(detect_encoding(data, name))
