"""HAPDA's weights, its ablations and other weightings, from the cached statistics of the shipped pair.

python benchmarks/paper/weighting.py CORPUS held-out|frontier|base-models [PAIR] > weighting.json

The pair's reference is the proxy, and both samples and scores for Fast-DetectGPT.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson

from hapda_cli.detect import zero_shot
from hapda_cli.detect.evidence import mean
from hapda_cli.detect.weights import VARIANTS, hapda_weights, normalised
from hapda_cli.documents import Columns
from hapda_cli.evaluate.measure import measure
from hapda_cli.evaluate.separation import separation
from hapda_cli.records import no_progress
from hapda_cli.stages.lineup import Lineup
from hapda_cli.stages.report_data import read_benchmark
from hapda_cli.stages.report_table import slice_columns, tabulate
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.shipped_data import divide
from hapda_cli.stages.statistics import Statistics

DETECTORS = {
    "entropy": zero_shot.entropy,
    "log-rank": zero_shot.log_rank,
    "likelihood": zero_shot.likelihood,
    "fast-detectgpt": zero_shot.fast_detectgpt,
    "fast-detectgpt-token": zero_shot.fast_detectgpt_token,
}
LENGTHS = (30, 60, 90, 120, 150)


def weightings(evidence):
    pair = evidence["pair"]
    own = {suffix: hapda_weights(evidence, suffix, pair["end"]) for suffix in VARIANTS}
    certainty = 1 - (pair["hum_entropy"] + pair["mac_entropy"]) / (2 * np.log(pair["vocabulary_size"][0]))
    return {
        "": None,
        **own,
        # A control: as uneven as the paper's weights, and unrelated to the tokens.
        "+hapda-shuffled": np.random.default_rng(0).permutation(own["+hapda"]),
        "+hapda-total-variation": normalised(pair["total_variation"] * certainty),
        "+hapda-total-variation-u": normalised(pair["total_variation"]),
    }


def scores(evidence, weights, names=DETECTORS):
    single = {**evidence["reference"], "mean": -evidence["reference"]["entropy"]}
    return {name + suffix: DETECTORS[name](single, w) for name in names for suffix, w in weights.items()}


def opening_scores(text, evidence, words):
    """A causal model's statistics for a text's opening are those of the text cut there."""
    opening = evidence.within(0, len(" ".join(text.split()[:words])))
    weights = {
        suffix: hapda_weights(opening, suffix, opening["pair"]["end"]) for suffix in ("+hapda", "+hapda-log")
    }
    return scores(opening, {"": None, **weights}, ["likelihood", "fast-detectgpt"])


def description(evidence, weights):
    logprob, pair = evidence["reference"]["logprob"], evidence["pair"]
    return {
        "effective_share_of_tokens": 1 / (weights @ weights) / len(weights),
        "weight_on_the_less_likely_half": weights[logprob < np.median(logprob)].sum(),
        "total_variation": mean(pair["total_variation"]),
        "reference": mean(logprob),
        "mac": mean(pair["mac_logprob"]),
        "hum": mean(pair["hum_logprob"]),
    }


def documents_of(corpus, name):
    if name == "held-out":
        return divide(corpus).combination
    return read_benchmark([corpus / f"eval/{name}.jsonl.gz"], Columns(), 300)[0]


def main(corpus, name, pair=None):
    documents = documents_of(Path(corpus), name)
    statistics = Statistics(Lineup(Settings(pair=pair and Path(pair))), ["reference", "pair"])
    whole, described, cuts = [], [], {words: [] for words in LENGTHS if name == "frontier"}
    for measured in statistics.measure(documents):
        evidence, weights = measured.evidence, weightings(measured.evidence)
        whole.append(scores(evidence, weights) | {"preference": zero_shot.preference(evidence["pair"])})
        described.append(description(evidence, weights["+hapda"]))
        for words, rows in cuts.items():
            rows.append(opening_scores(measured.prose.text, evidence, words))
    by = ["kind"] if name == "held-out" else []
    blank = tabulate(documents, slice_columns(documents, by), None, no_progress)[0]

    def table(rows):
        return replace(blank, scores={key: np.array([row[key] for row in rows]) for key in rows[0]})

    figures, about = (
        measure(table(whole), by, cuts={n: table(rows) for n, rows in cuts.items()}),
        table(described),
    )
    figures["means"] = {key: values.mean() for key, values in about.scores.items()}
    figures["separation"] = {model: separation(about, model) for model in ("reference", "mac", "hum")}
    print(orjson.dumps(figures, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
