"""Remove page numbers and running headers. A page ends at a form feed or at its number."""

import re
from collections import defaultdict
from itertools import pairwise

from .draft import Draft

_PAGE_NUMBER = r"(?:(?:[Pp]age|PAGE|p\.) +)?\d{1,3}(?: *(?:of|/) *\d{1,4})?|-+ *\d{1,3} *-+"
_PAGE_END = re.compile(rf"\f|\n[ \t]*+(?:{_PAGE_NUMBER})[ \t]*+(?![^\n\f])")
_NUMBER_LINE = re.compile(rf"(?<![^\n\f])[ \t]*+(?:{_PAGE_NUMBER})[ \t]*+(?![^\n\f])|\f")
_LINE = re.compile(r"[^\s][^\n\f]*")
_DIGITS = re.compile(r"\d+")
_EDGE_LINES = 3
_LONGEST_HEADER = 120


def remove_page_furniture(draft: Draft) -> None:
    text = draft.text
    if "\n" not in text and "\f" not in text:
        return
    breaks = [match.span() for match in _PAGE_END.finditer(text)]
    if not breaks:
        return
    bounds = [(end, start) for (_, end), (start, _) in pairwise([(0, 0), *breaks, (len(text), 0)])]
    pages = [lines for bound in bounds if (lines := list(_LINE.finditer(text, *bound)))]

    seen: defaultdict[tuple[int, str], list[tuple[int, int]]] = defaultdict(list)
    for lines in pages:
        for side, edge in enumerate((lines[:_EDGE_LINES], lines[: -_EDGE_LINES - 1 : -1])):
            # Only the outermost copy, since a title may repeat the header just above it.
            outermost = {_wording(line[0]): line.span() for line in reversed(edge)}
            for wording, span in outermost.items():
                if len(wording) <= _LONGEST_HEADER:
                    seen[side, wording].append(span)
    # Headers may alternate, or change with each chapter.
    needed = 2 if len(pages) <= 6 else 3
    running = {span for spans in seen.values() if len(spans) >= needed for span in spans}
    draft.edit((start, end, "") for start, end in sorted(running))
    draft.sub(_NUMBER_LINE, "\n")


def _wording(line: str) -> str:
    return _DIGITS.sub("0", " ".join(line.split()))
