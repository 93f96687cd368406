"""Strip inline markup and give punctuation one spacing. The text is a single line by now."""

import re

from .draft import Draft, Replacement

_URL = re.compile(r"<?(?:https?://|www\.(?=\w))[^\s<>\"]*[^\s<>\".,;:!?)\]']>?")
_FENCED = re.compile(r"```.{1,5000}?```")
_LINK_TARGET = r"\]\((?:[^\s()]|\([^\s()]{0,80}\)){0,500}(?: \"[^\"]{0,200}\")?\)"
_TAGS = "a|b|i|u|em|strong|span|sup|sub|code|mark|small|center|blockquote|ul|ol|li|h[1-6]|img|hr"
_CLITIC = r"(?:s|m|d|re|ve|ll)\b(?!')"

# Each rule runs only if the text holds its cue, which is far cheaper to find than a match.
# Patterns start with a literal where they can, and look behind afterwards: that is ten times as fast.
_Rule = tuple[str, re.Pattern[str], Replacement]


def _rules(*rules: tuple[str, str, Replacement]) -> list[_Rule]:
    return [(cue, re.compile(pattern), new) for cue, pattern, new in rules]


_MARKUP = _rules(
    ("\\", r"\\(?<!\\\\)\\*+(?=[-!\"#$%&'*+.<>_`|~\[\]()]| |$)", ""),
    ("<!--", r"<!--.{0,2000}?-->", " "),
    ("<", rf"</?(?:{_TAGS})(?: [a-z-]+=[^<>]{{0,500}})? ?/?>", ""),
    ("![", rf"!\[[^\[\]]{{0,300}}{_LINK_TARGET}", " "),
    ("](", rf"\[(?=[^\[\]]{{0,300}}{_LINK_TARGET})|{_LINK_TARGET}", ""),
    ("[", r" ?\[(?:\^[\w-]{1,30}|\d{1,3}(?:[-,] ?\d{1,3}){0,20})\]", ""),
    ("``", r"`` ?", '"'),
    ("''", r" ?''(?=[\s.,;:!?)]|$)|''", '"'),
    ("`", r"`", ""),
    ("*", r"\*(?:(?: ?\*)++|(?<![^\W_].)(?=\S)|(?<=\S.)(?![^\W_])|(?<=[.:!?] .))", ""),
    ("_", r"_(?:(?<![^\W_].)_*+|_*+(?![^\W_]))", ""),
    ("~~", r"~~++", ""),
    ("##", r"##(?<!\S..)#*+(?!\S)", ""),
    ("\u2022", "\u2022", " "),
)
_PUNCTUATION = _rules(
    ("--", r" ?-(?: ?-)++ ?", " - "),
    ("- -", r" -(?: -)++ ", " - "),
    (" - ", r" -(?<=[.!?:] -)(?= )", ""),  # the bullets of a list that lost its line breaks
    ("..", r" ?\.(?: ?\.){2,}+", "..."),
    (". .", r" ?\.(?: ?\.){2,}+", "..."),
    ("(", r"\( ", "("),
    ("[", r"\[ ", "["),
    (" ()", r" \(\)", ""),
    (" ", r" (?=[,;!?)\]]|[.:%](?!\w))", ""),
    (" '", rf" (?<=\w )(?='{_CLITIC})", ""),
    (" ' ", rf" ' (?<=\w...)(?={_CLITIC}|t\b)", "'"),
    (" n't", r" (?=n't\b)", ""),
)
_QUOTE = re.compile(r' " |\A" | "\Z|"')


def _apply(rules: list[_Rule], draft: Draft) -> None:
    for cue, pattern, new in rules:
        if cue in draft.text:
            draft.sub(pattern, new)


def strip_markup(draft: Draft) -> None:
    before = draft.text
    if "```" in draft.text:
        draft.drop(_FENCED, "code")
    _apply(_MARKUP, draft)
    if "://" in draft.text or "www." in draft.text:
        draft.drop(_URL, "url")
    if draft.text != before:
        draft.collapse_spaces()


def unify_punctuation(draft: Draft) -> None:
    before = draft.text
    _apply(_PUNCTUATION, draft)
    if '"' in draft.text and ' " ' in f" {draft.text} ":
        _attach_quotes(draft)
    if draft.text != before:
        draft.collapse_spaces()


def _attach_quotes(draft: Draft) -> None:
    """A free-standing quotation mark closes an open quotation, or else opens one."""
    is_open = False

    def attach(match: re.Match[str]) -> str:
        nonlocal is_open
        if match[0] == '"':
            is_open = match.start() == 0 or match.string[match.start() - 1] in " (["
            return '"'
        is_open = not is_open
        return ' "' if is_open else '" '

    draft.sub(_QUOTE, attach)
