"""Whether the shipped verdicts keep their promises: the false-positive rate, passages, and precision.

python -m benchmarks.verdicts CORPUS [splits] [tails] [long] [passages] [mixed] [dtypes] [dcbu]
"""

import sys
from functools import cache
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from sklearn.metrics import f1_score

from hapda_cli import Document, Scorer, Settings, read_documents
from hapda_cli.detect.conformal import HumanScores
from hapda_cli.detect.judge import WINDOWS_SHARE
from hapda_cli.detect.passages import LONG_WORDS
from hapda_cli.documents import canonicalise, read_rows
from hapda_cli.stages.shipped_data import GROUP_COLUMN, divide, for_thresholds

RATES = (0.01, 0.05)
BANDS = ((50, 100), (100, 150), (150, 200), (200, 300), (300, 451))
parts_of = cache(divide)


def results(texts, **settings):
    return list(Scorer(Settings(**settings), ["default"]).score(Document("", text) for text in texts))


def calibration_texts(corpus, used):
    """Those of `calibration/` that the shipped calibration was made from, or the others."""
    shipped = {document.id for document in for_thresholds(parts_of(corpus))}
    return [d.text for d in parts_of(corpus).calibration if (d.id in shipped) == used]


def spare_humans(corpus):
    texts = [canonicalise(text).text for text in calibration_texts(corpus, used=False)]
    return Random(0).sample(texts, len(texts))


def joined(texts, words):
    """Whole excerpts from the end of the list, until there are enough words."""
    taken = []
    while sum(text.count(" ") + 1 for text in taken) < words:
        taken.append(texts.pop())
    return taken


def splits(corpus):
    judged = [r for r in results(calibration_texts(corpus, used=True)) if r.p_value is not None]
    words, scores = np.array([r.prose.words for r in judged]), np.array([r.score for r in judged])
    for rate in RATES:
        random, lengths, flagged = np.random.default_rng(0), [], []
        for _ in range(200):
            tested, fitted = np.split(random.permutation(len(judged)), [len(judged) // 4])
            human = HumanScores(words[fitted], scores[fitted], rate)
            lengths += list(words[tested])
            flagged += [human.p_value(scores[i], words[i]) <= rate for i in tested]
        lengths, flagged = np.array(lengths), np.array(flagged)
        shares = [f"{a}-{b - 1} words {flagged[(a <= lengths) & (lengths < b)].mean():.2%}" for a, b in BANDS]
        print(f"{len(judged)} texts, 200 splits, at {rate:.0%}: all {flagged.mean():.2%};", "; ".join(shares))


def tails(corpus):
    """A long document's best window, simulated by drawing held-out human scores of a window's length."""
    documents = for_thresholds(parts_of(corpus))
    found = results(document.text for document in documents)
    words, scores = np.array([r.prose.words for r in found]), np.array([r.score for r in found])
    groups = np.array([document.fields[GROUP_COLUMN] for document in documents])
    whole, like_a_window = words <= LONG_WORDS, (words >= 133) & (words <= 300)
    shipped = {group: groups == group for group in sorted(set(groups))}
    pooled = {"pooled": np.isin([d.id for d in documents], [d.id for d in parts_of(corpus).calibration])}
    for calibration, windows in product((shipped, pooled), (20, 200)):
        random, flagged = np.random.default_rng(0), {group: [] for group in calibration}
        for _ in range(200):
            fitted = whole & (random.random(len(scores)) < 0.5)
            peers = [
                HumanScores(words[g & fitted], scores[g & fitted], RATES[0]) for g in calibration.values()
            ]
            for group, members in calibration.items():
                for best in random.choice(scores[members & like_a_window & ~fitted], (20, windows)).max(1):
                    p_value = max(peer.windows.p_value(best) for peer in peers)
                    flagged[group].append(windows * p_value <= WINDOWS_SHARE * RATES[0])
        shares = ", ".join(f"{group} {np.mean(flags):.2%}" for group, flags in flagged.items())
        print(f"Simulated documents of {windows} windows, flagged at 1%: {shares}")


def long(corpus):
    humans = spare_humans(corpus)
    found = results(" ".join(joined(humans, 2000)) for _ in range(50))
    counts = ", ".join(f"{sum(r.p_value <= rate for r in found)} at {rate:.0%}" for rate in RATES)
    print(f"Of {len(found)} human documents of 2,000 words or more, flagged: {counts}")


def passages(corpus):
    humans = spare_humans(corpus)[::-1]
    newest = read_documents([corpus / "eval" / "newest.jsonl.gz"], labelled=True)
    machines = [canonicalise(d.text).text.split() for d in newest if d.label == "machine"]
    machines = Random(0).sample([" ".join(words[:300]) for words in machines if len(words) >= 300], 45)
    for third, place in enumerate(("start", "middle", "end")):
        texts, spans = [], []
        for machine in machines[third::3]:
            parts = joined(humans, 1200)
            parts.insert(len(parts) * third // 2, machine)
            texts.append(" ".join(parts))
            spans.append((texts[-1].index(machine), texts[-1].index(machine) + len(machine)))
        overlaps = []
        for result, (start, end) in zip(results(texts), spans, strict=True):
            inside = sum(max(0, min(p.end, end) - max(p.start, start)) for p in result.passages)
            overlaps.append(inside / (end - start + sum(p.end - p.start for p in result.passages) - inside))
        marked = [overlap for overlap in overlaps if overlap >= 0.5]
        print(f"At the {place}: {len(marked)} of {len(texts)} marked, mean overlap {np.mean(marked):.2f}")


def mixed(corpus):
    rows = Random(0).sample(list(read_rows(corpus / "eval" / "mixed.jsonl.gz")), 150)
    for name, chat in (("gpt-3.5-turbo", True), ("base models", False)):
        chosen = [row for row in rows if (row["generator"] == "gpt-3.5-turbo") == chat]
        errors = [
            row["text"].count(" ", *sorted((result.passages[0].start, row["boundary"])))
            for row, result in zip(chosen, results(row["text"] for row in chosen), strict=True)
            if result.passages
        ]
        error = (
            f"; boundary error in words: mean {np.mean(errors):.0f}, median {np.median(errors):.0f}"
            if errors
            else ""
        )
        print(f"Mixed texts by {name}: {len(errors)} of {len(chosen)} flagged{error}")


def dtypes(corpus):
    texts = [
        d.text for d in Random(0).sample(list(read_documents([corpus / "eval" / "edited.jsonl.gz"])), 60)
    ]
    exact, rounded = (results(texts, dtype=dtype) for dtype in ("float32", "bfloat16"))
    gaps = [abs(a.score - b.score) for a, b in zip(exact, rounded, strict=True)]
    same = sum(a.verdict == b.verdict for a, b in zip(exact, rounded, strict=True))
    print(
        f"float32 and bfloat16: {same} of {len(texts)} verdicts agree; largest gap in score {max(gaps):.3f}"
    )
    scorer, documents = Scorer(Settings(no_cache=True)), [Document("", text) for text in texts[:20]]
    together, alone = list(scorer.score(documents)), [next(scorer.score([one])) for one in documents]
    for name in ("default", "likelihood", "binoculars"):
        gap = max(abs(a.scores[name] - b.scores[name]) for a, b in zip(together, alone, strict=True))
        print(f"Alone and in a batch: largest gap in {name} {gap:.5f}")


def dcbu(corpus):
    parts = parts_of(corpus)
    unseen = {
        d.id for d in parts.unseen if d.fields["source"] != "factscore" and d.fields.get("kind") != "base"
    }
    documents = [document for document in parts.combination if document.id in unseen]
    scores = [result.scores for result in Scorer(Settings(), ["encoder", "dcbu"]).score(documents)]
    machine = [document.label == "machine" for document in documents]
    for name in ("encoder", "dcbu"):
        f1 = f1_score(machine, [row[name] > 0 for row in scores], average="macro")
        print(f"Macro-F1 of {name} on {len(documents)} texts from sources not trained on: {f1:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (splits, tails, long, passages, mixed, dtypes, dcbu)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
