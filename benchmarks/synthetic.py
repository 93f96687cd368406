"""A large table and its full cache, made from a few texts that the models really ran on."""

from collections.abc import Sequence
from pathlib import Path

from running import write_table

from hapda_cli.documents import canonicalise
from hapda_cli.records import Document, Signature, digest
from hapda_cli.stages.score import Scorer
from hapda_cli.stages.settings import Settings
from hapda_cli.store import upkeep
from hapda_cli.store.cache import Cache

# As many texts as a run on a CPU writes to one file.
_ROWS_A_FILE = 100


def _numbered(text: str, number: int) -> str:
    return f"Note {number:07d} follows. {text}"


def cached_table(texts: Sequence[str], count: int, folder: Path, detector: str) -> Path:
    """`count` distinct texts that differ from `texts` in a number. Each borrows its original's statistics.

    The cache is `folder / "cache"`, as a run on a CPU leaves it: many small files, never compacted.
    """
    # Those that a number in front changes in no other way, so that each copy need not be normalised.
    bodies = [canonicalise(text).text for text in texts]
    usable = [
        (text, body)
        for text, body in zip(texts, bodies, strict=True)
        if canonicalise(_numbered(text, 0)).text == _numbered(body, 0)
    ]
    scorer = Scorer(Settings(cache=folder / "originals"), [detector])
    list(scorer.score(Document("", _numbered(text, 0)) for text, _ in usable))
    originals, cache = Cache(folder / "originals"), Cache(folder / "cache")
    keys = [digest(_numbered(body, 0)) for _, body in usable]
    for held in upkeep.holdings(originals):
        signature = Signature(held.signature.pop("kind"), held.signature)
        [rows] = originals.read([signature], keys)
        for start in range(0, count, _ROWS_A_FILE):
            numbers = range(start, min(count, start + _ROWS_A_FILE))
            cache.write(
                signature,
                {
                    digest(_numbered(usable[n % len(usable)][1], n)): rows[keys[n % len(keys)]]
                    for n in numbers
                },
            )
    cache.close()
    return write_table(
        folder / "table.jsonl", (_numbered(usable[n % len(usable)][0], n) for n in range(count))
    )
