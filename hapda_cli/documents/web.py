"""The visible text of an HTML page."""

import re
from typing import Any

from hapda_cli.errors import InputError

from . import limits
from .office import fenced, table_row

_UNSEEN = (
    "head, script, style, template, noscript, nav, svg, math, iframe, select, button, [hidden], "
    "body > footer, div[title=header], div[title=footer]"  # the last two are an office suite's running lines
)
_INLINE = frozenset(
    """a abbr b bdi bdo big cite code data del dfn em font i img ins kbd mark nobr q s samp small span strike
    strong sub sup time tt u var wbr""".split()  # noqa: SIM905
)
_NEVER_NESTED = frozenset(
    """area base br col dd dt embed hr img input li link meta option p param source td th tr track
    wbr""".split()  # noqa: SIM905
)
_TAG = re.compile(r"<(/?)([a-zA-Z][\w-]*+)(?![^<>]*/>)")
_SPACES = re.compile(r"[ \t\r\n]+")
_GAP = re.compile(r" *+\n(?: *+\n)++ *+")
_LONELY_BULLET = re.compile(r"^-\n\n", re.M)


def html_text(markup: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    _check_depth(markup)
    page = LexborHTMLParser(markup)
    for node in reversed(page.css(_UNSEEN)):
        node.decompose()
    pieces: list[str] = []
    pending: list[Any] = [page.css_first("main") or page.body or ""]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
        else:
            pending += reversed(_parts(node))
    return _LONELY_BULLET.sub("- ", _GAP.sub("\n\n", re.sub("  +", " ", "".join(pieces)))).strip()


def _parts(node: Any) -> list[Any]:
    if node.is_text_node:
        return [_SPACES.sub(" ", node.text_content)]
    if not node.is_element_node:
        return []
    if node.tag == "br":
        return ["\n"]
    if node.tag == "pre":
        return ["\n\n", fenced(node.text()), "\n\n"]
    if node.tag == "tr" and not node.css_first("table"):
        row = table_row([cell.text() for cell in node.iter() if cell.is_element_node])
        if row:
            return ["\n", row]
    children = list(node.iter(include_text=True))
    if node.tag in _INLINE:
        return children
    return ["\n\n- " if node.tag == "li" else "\n\n", *children, "\n\n"]


def _check_depth(markup: str) -> None:
    """Before parsing, whose time grows with the square of the depth."""
    still_open: dict[str, int] = {}
    depth = 0
    for closes, name in _TAG.findall(markup):
        name = name.lower()
        if name in _NEVER_NESTED or (closes and not still_open.get(name)):
            continue
        step = -1 if closes else 1
        still_open[name] = still_open.get(name, 0) + step
        depth += step
        if depth > limits.HTML_DEPTH:
            raise InputError(f"the page nests deeper than the limit of {limits.HTML_DEPTH:,} elements")
