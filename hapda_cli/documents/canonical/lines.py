"""Tell prose from code, tables, reference lists and bare outlines, line by line, and strip line marks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from .draft import Draft, count_words

_LINE = re.compile(r"[^\n]+")
_MARKS = re.compile(
    r"""(?P<indent>\s*+) (?P<quote>(?:>(?![\d=.])\s*+)*+) (?P<heading>\#{1,6}(?:\s++|$))?
    (?P<item>(?: \u2022\s*+ | [*_]{0,2} (?:[-*+] | \d{1,2}(?:\.\d{1,2})*[.)] | \(?[a-z]\) | \(\d{1,2}\)
        | [IVX]{2,4}\. ) [*_]{0,2} \s++ (?:\[[ xX]\]\s++)? )++)?""",
    re.VERBOSE,
)
_TWO_ITEMS = re.compile(r"\s*+(?:[-*+]|1[.)]) .*+\n\s*+(?:[-*+]|2[.)]) ")
_LETTERED = re.compile(r"[A-Za-z]\.\s")
_RULE = re.compile(r"(?:[-=*_~#\u2500] *+){3,}+")
_FENCE = re.compile(r"(`{3,4}+|~{3,4}+) *[\w+#.-]*")
_FRONT_MATTER = re.compile(r"\A---\n(?=[\w-]+:)(?:[^\n]*\n){1,40}?---(?=\n|\Z)")
_CODE = re.compile(
    r"""(?:def|class)\ \w+.*: $ | import\ [\w.]+(?:\ as\ \w+|,\ .*|;)?$ | from\ [\w.]+\ import\  | \#include
    | (?:var|let|const|int|function|public|private|static)\ .*[=({;] | (?:try|else|finally):$ | @[\w.]+$
    | (?:if|elif|while|for|with|except)\ .*(?:[=<>(\[_]|\ in\ \w+:).*(?<=:)$ | [\w.\[\]]++\ *[-+*/|:]?=\ *\S
    | [\w.]++\(.*\);?$ | .*[{]$ | [\])}]++[,;]?$ | .*(?:\)|\+\+);$ | return\ .*;$
    | "[\w-]+":\ *\S | </?\w++[^<>]*>$
    | (?:SELECT|FROM|WHERE|INSERT|UPDATE|(?:GROUP|ORDER)\ BY)\ .*[a-z*] | \$\ [a-z]""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"(?<![^\s,;])[-+(<$]?\d[\d.:/%)]*+(?![^\s,;])")
_CELL_BREAK = re.compile(r"[ ]\|[ ]|\t++|[,;](?=[^\s\d])")
_REFERENCES = re.compile(
    r"(?:references?|reference list|bibliography|works? cited|literature cited|sources|citations):?", re.I
)
_CITES = re.compile(r"\b(?:1[6-9]|20)\d\d[a-z]?\b|https?://|www\.|\bdoi\b|\bpp?\. ?\d|\bn\.d\.|^\[\d+\]")
_FOOTNOTE = re.compile(r"\[\^?[\w-]{1,30}\]: ")
_SENTENCE_MARK = re.compile(r"""[.!?\u3002][*_"')\]]*+$|[a-z]{2}[.!?]"? |[,;]$|^["']""")
_CLOSED = tuple(".!?:\"')*")

_SHORTEST_RUN = {"code": 2, "table": 2, "outline": 3}
_NARROWEST_WRAP = 38
_LONGEST_ITEM, _LONGEST_TITLE, _LONGEST_CODE, _LONGEST_REFERENCE = 8, 6, 200, 70


@dataclass(slots=True)
class _Line:
    start: int
    body_start: int
    end: int
    body: str
    indented: bool
    heading: bool
    item: bool
    after_gap: bool
    # Part of a longer line that was broken for lack of room.
    wrapped: bool = False
    # What the line looks like, and what it was found to be.
    looks: str | None = None
    kind: str | None = None


def keep_prose_lines(draft: Draft) -> None:
    if draft.text.startswith("---"):
        draft.drop(_FRONT_MATTER, "code")
    lines = list(_split(draft.text))
    if len(lines) > 1:
        _find_fenced_code(lines)
        _find_references(lines)
        _find_runs([line for line in lines if not line.kind and not _RULE.fullmatch(line.body)])
    edits = []
    for line in lines:
        if line.kind:
            draft.set_aside[line.kind] += count_words(line.body)
        if line.kind or _RULE.fullmatch(line.body):
            edits.append((line.start, line.end, ""))
        elif line.body_start > line.start:
            edits.append((line.start, line.body_start, ""))
    draft.edit(edits)


def _split(text: str) -> Iterator[_Line]:
    previous, in_block = None, False
    for match in _LINE.finditer(text):
        start, end = match.span()
        marks = _MARKS.match(text, start, end)
        assert marks
        if marks.end("indent") == end:
            continue
        after_gap = previous is None or start > previous.end + 1
        item = bool(marks["item"])
        body_start = marks.end()
        quoted = bool(marks["quote"])
        if body_start > start and previous and not (after_gap or in_block or _opens_block(marks, previous)):
            # A hard wrap put a dash, a number or a sign at the start of the line.
            item, quoted, body_start = False, False, marks.end("indent")
        in_block = item or quoted or (in_block and not after_gap)
        body = text[body_start:end].rstrip()
        if marks["heading"]:
            body = body.rstrip("# ")
        indented, heading = bool(marks["indent"]), bool(marks["heading"])
        previous = _Line(start, body_start, end, body, indented, heading, item, after_gap)
        yield previous


def _opens_block(marks: re.Match[str], previous: _Line) -> bool:
    if marks["heading"] or previous.heading or previous.body.endswith(_CLOSED) or "\u2022" in marks[0]:
        return True
    return len(previous.body.split()) <= 4 or bool(_TWO_ITEMS.match(marks.string, marks.start()))


def _find_fenced_code(lines: list[_Line]) -> None:
    fence = None
    for line in lines:
        if fence:
            line.kind = "code"
            if line.body.startswith(fence):
                fence = None
        elif opening := _FENCE.fullmatch(line.body):
            line.kind, fence = "code", opening[1]


def _find_references(lines: list[_Line]) -> None:
    """From a heading such as "Works cited" to the last entry with a date, page or link."""
    pending: list[_Line] | None = None
    cited, uncited_words = False, 0
    for line in lines:
        if len(line.body) < 40 and _REFERENCES.fullmatch(" ".join(line.body.strip("*_").split())):
            pending, cited, uncited_words = [line], False, 0
        elif pending is not None:
            words = count_words(line.body)
            uncited_words += words
            pending.append(line)
            if words > _LONGEST_REFERENCE or line.heading or line.body.startswith(("Appendix", "Chapter")):
                pending = None
            elif _CITES.search(line.body) or (cited and not line.after_gap and uncited_words < 25):
                for entry in pending:
                    entry.kind = "references"
                pending, cited = [], True
                uncited_words *= not _CITES.search(line.body)
            elif uncited_words > _LONGEST_REFERENCE:
                pending = None
            else:
                cited = False
        elif _FOOTNOTE.match(line.body) and ("^" in line.body[:2] or "://" in line.body):
            line.kind = "references"


def _find_runs(lines: list[_Line]) -> None:
    """One odd line proves nothing, so only runs of them are set aside."""
    width = max([_NARROWEST_WRAP, *(line.end - line.start for line in lines)])
    for line, following in pairwise(lines):
        if not (following.after_gap or following.item or following.heading):
            no_room = line.end - line.start + 1 + len(following.body.partition(" ")[0]) > width
            if no_room or following.body[:1].islower():
                line.wrapped = True
                following.wrapped = no_room
    previous = None
    for line in lines:
        previous = line.looks = _looks(line, in_code=previous == "code")
    for line, following in pairwise(lines):
        if (line.looks, following.looks) == ("outline", "table") and not following.after_gap:
            line.looks = "table"  # its header, which holds no numbers
    for looks, group in groupby(lines, lambda line: line.looks):
        if looks and len(run := list(group)) >= _SHORTEST_RUN[looks]:
            for line in run:
                line.kind = looks


def _looks(line: _Line, in_code: bool) -> str | None:
    body = line.body
    if body.startswith("|") and body.count("|") > 1:
        return "table"
    if len(body) > _LONGEST_CODE:
        return None
    words = len(body.split())
    comment = line.heading or body.startswith(("//", "/*"))
    if (in_code and (line.indented or (comment and not line.after_gap))) or _CODE.match(body):
        return "code"
    cells = len(_CELL_BREAK.findall(body)) + 1
    numbers = len(_NUMBER.findall(body))
    if (cells >= 3 and words <= 4 * cells) or (numbers >= 2 and 2 * numbers > words):
        return "table"
    if line.wrapped:
        return None
    item = line.item
    if lettered := _LETTERED.match(body):
        body, item = body[lettered.end() :], True
    short = words <= _LONGEST_ITEM if item else words <= _LONGEST_TITLE and not body[:1].islower()
    return "outline" if short and not _SENTENCE_MARK.search(body) else None
