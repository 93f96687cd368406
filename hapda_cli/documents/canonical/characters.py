"""One form for each character: quotes, dashes, ligatures, spaces, line ends and invisible marks."""

import html
import html.entities
import re
import unicodedata
from functools import cache

from .draft import Draft
from .lookalikes import undo_lookalikes

_FORMS = {
    "'": "\u2018\u2019\u201a\u201b\u2032\u02bc\u00b4",
    '"': "\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb",
    "-": "\u2010\u2011\u2012\u2013\u2212\ufe63",
    "--": "\u2014\u2015\u2e3a\u2e3b\ufe58",
    "...": "\u2026",
    # The last three are the bullets of Word's symbol fonts.
    "\u2022": "\u2023\u2043\u25aa\u25ab\u25a0\u25cb\u25cf\u25e6\u27a2\u27a4\uf0a7\uf0b7\uf0d8",
    "\n": "\r\v\u2028\u2029",
    " ": "\u2800",
    "": "\u034f\u115f\u1160\u3164\uffa0",
    "\t": "\t",
    "\f": "\f",
}
_FORM_OF = {character: form for form, characters in _FORMS.items() for character in characters}

_UNUSUAL = re.compile(r"[^\n -~]")
_RETURN = re.compile(r"\r(?=\n)")
_TYPED_BREAK = re.compile(r"\\(?:r\\)?n|</?(?:br|p|div|newline) ?/?>")
_ENTITY = re.compile(r"&(?:amp;)*(?:[a-zA-Z]{2,8}|#\d{2,6}|#x[0-9a-fA-F]{2,5});")
_ACCENTED = re.compile("[^\u0300-\u036f][\u0300-\u036f]{1,4}")
_ACCENT = re.compile("[\u0300-\u036f]")
# Joiners and direction marks have honest uses in emoji and in Arabic or Indic scripts, but not after Latin.
_DISGUISE = re.compile(
    "[\u200b\u180e\u2060\u3164\U000e0100-\U000e01ef]|(?<=.)\ufeff"
    "|(?<=[\0-\u052f])[\u034f\u200c-\u200f\u202a-\u202e\u2061-\u2069\ufe00-\ufe0e\U000e0020-\U000e007f]"
    "|[\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d433\U0001d5a0-\U0001d6a3]"
)
_SOFT_BREAK = re.compile("(?<=[^\\W\\d])\u00ad\n(?=[a-z])")
_HIDDEN = re.compile("[\u200b-\u200f\u2060\ufeff]")


@cache
def _form(character: str) -> str:
    if character in _FORM_OF:
        return _FORM_OF[character]
    if "\x80" <= character <= "\x9f":  # Windows punctuation that was once read as Latin-1
        return "".join(map(_form, character.encode("latin-1").decode("cp1252", "ignore")))
    category = unicodedata.category(character)
    if category in ("Cc", "Cf", "Cs") or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return ""
    if category in ("Lu", "Ll", "Nd", "Zs") or "\uff01" <= character <= "\uff5e":
        return unicodedata.normalize("NFKC", character)
    return character


def unify_characters(draft: Draft) -> None:
    if unusual := set(_UNUSUAL.findall(draft.text)):
        _unify_unusual(draft, "".join(unusual))
    if "\\" in draft.text or "<" in draft.text:
        draft.sub(_TYPED_BREAK, "\n")
    if "&" in draft.text:
        draft.sub(_ENTITY, _unescape)


def _unify_unusual(draft: Draft, unusual: str) -> None:
    if _DISGUISE.search("a" + "a".join(unusual)):
        draft.disguised += len(_DISGUISE.findall(draft.text))
        draft.sub(_HIDDEN, "")  # first, since one may stand inside a CRLF
    if "\r" in unusual:
        draft.sub(_RETURN, "")
    if "\u00ad" in unusual:
        draft.sub(_SOFT_BREAK, "")
    draft.sub(_UNUSUAL, lambda match: _form(match[0]))
    if _ACCENT.search(unusual):
        draft.sub(_ACCENTED, lambda match: unicodedata.normalize("NFC", match[0]))
    undo_lookalikes(draft, "".join(map(_form, unusual)))


def _unescape(match: re.Match[str]) -> str:
    entity = "&" + match[0][:-1].rpartition(";")[2].lstrip("&") + ";"
    known = entity[1] == "#" or entity[1:] in html.entities.html5
    return _UNUSUAL.sub(lambda found: _form(found[0]), html.unescape(entity)) if known else match[0]
