"""Sentence boundaries in canonical text."""

_WINDOW = 5000


def sentence_ends(canonical: str) -> list[int]:
    """The offset just after each sentence's last character. The last one is the text's length."""
    from sentencex import get_sentence_boundaries

    ends: list[int] = []
    start = 0
    # Windows keep the time linear whatever the splitter does with one endless paragraph.
    while start < len(canonical):
        window = canonical[start : start + _WINDOW]
        found = [
            start + len(window[: sentence["end_index"]].rstrip())
            for sentence in get_sentence_boundaries("en", window)[:-1]
        ]
        for end in found:
            if end > (ends[-1] if ends else 0) and end < len(canonical):
                ends.append(end)
        if start + _WINDOW >= len(canonical):
            break
        start = max(ends[-1] if ends else 0, start + _WINDOW // 2)
    return [*ends, len(canonical)]
