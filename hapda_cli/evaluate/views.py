"""A report's figures as tables of text, shared by the terminal, the Markdown and the page."""

from collections.abc import Mapping

from hapda_cli.evaluate.measure import COMPARED, Figures, look_up
from hapda_cli.evaluate.wording import Cell, Rows, number, percent, plural

TITLES = {
    "auroc": "AUROC",
    "mean_cell_auroc": "Mean cell AUROC",
    "average_precision": "Average precision",
    "tpr_at_fpr/0.01": "TPR at 1% FPR",
    "tpr_at_fpr/0.05": "TPR at 5% FPR",
    "calibrated/fpr": "Human texts flagged",
    "calibrated/tpr": "Machine texts flagged",
    "calibrated/macro_f1": "Macro-F1",
}
_RANKING = [metric for metric in TITLES if not metric.startswith("calibrated/")]


def count_line(figures: Figures) -> str:
    counts = figures["counts"]
    return (
        f"{plural(counts['human'], 'human text')} ({counts['distinct_human']:,} distinct) and "
        f"{plural(counts['machine'], 'machine text')}; "
        f"{counts['undecided']:,} undecided, {counts['failed']:,} failed."
    )


def method_line(figures: Figures) -> str:
    settings = figures["settings"]
    models = f", models and settings {settings['signature']}" if settings["signature"] else ""
    return (
        f"Ranges are 95% bootstrap intervals from {settings['resamples']:,} resamples of the "
        f"{plural(figures['counts']['groups'], 'group')} of texts that stem from one human text or prompt. "
        f"hapda {figures['hapda']}, data {settings['data_digest']}{models}."
    )


def overall_tables(figures: Figures) -> list[tuple[str, str, Rows]]:
    """The title, note and rows of each table that has something to show."""
    settings = figures["settings"]
    fitted = "each domain's unattacked" if settings["per_domain_thresholds"] else "these"
    tables = [
        (
            "At the calibrated threshold",
            f"The target is to flag {percent(settings['fpr'] or 0)} of human texts. A repeated human text "
            "counts once, and an undecided machine text counts as missed.",
            calibrated(figures),
        ),
        (
            "Ranking",
            f"Every text with a score counts. TPR uses thresholds fitted on {fitted} human texts.",
            ranking(figures),
        ),
        (
            "HAPDA weights against plain detectors",
            "Changes are paired: both detectors are measured on the same texts in every resample.",
            weighting(figures),
        ),
    ]
    return [table for table in tables if table[2]]


def by_auroc(figures: Figures) -> list[str]:
    return sorted(figures["detectors"], key=lambda name: -(figures["detectors"][name]["auroc"] or 0))


def summary(figures: Figures) -> Rows:
    """The headline figures, narrow enough for a terminal."""
    detectors = figures["detectors"]
    shown = {"auroc": "AUROC", "mean_cell_auroc": "Mean cell AUROC"}
    shown |= {"tpr_at_fpr/0.01": "TPR at 1%", "tpr_at_fpr/0.05": "TPR at 5%"}
    covered = any(detector["calibrated"] for detector in detectors.values())
    rows = [
        [
            Cell(name),
            *(figure_cell(detectors[name], metric) for metric in shown),
            *(_flag_cells(detectors[name]["calibrated"]) if covered else ()),
        ]
        for name in by_auroc(figures)
    ]
    return [_header("Detector", *shown.values(), *(_FLAG_TITLES if covered else ())), *rows]


def ranking(figures: Figures) -> Rows:
    rows = [
        _header("Detector", *(TITLES[metric] for metric in _RANKING), "FPR achieved at 1%, 5%", "No score")
    ]
    for name in by_auroc(figures):
        detector = figures["detectors"][name]
        achieved = ", ".join(_share(rate) for rate in detector["achieved_fpr"].values())
        metrics = (figure_cell(detector, metric) for metric in _RANKING)
        rows.append([Cell(name), *metrics, Cell(achieved), Cell(f"{detector['unscored']:,}")])
    return rows


def calibrated(figures: Figures) -> Rows:
    """Empty if no calibration covers any detector."""
    rows = [
        [Cell(name), *_flag_cells(decided), figure_cell(decided, "macro_f1")]
        for name in by_auroc(figures)
        if (decided := figures["detectors"][name]["calibrated"])
    ]
    return [_header("Detector", *_FLAG_TITLES, "Macro-F1"), *rows] if rows else []


def weighting(figures: Figures) -> Rows:
    """Each HAPDA variant beside its plain detector. Empty if there is no such pair."""
    detectors = figures["detectors"]
    rows = [
        [
            Cell(name),
            Cell(number(detectors[gains["detector"]]["auroc"])),
            Cell(number(detector["auroc"])),
            *(figure_cell(gains, metric, "+z.3f") for metric in COMPARED),
            Cell(_effect(gains["intervals"]["auroc"])),
        ]
        for name, detector in detectors.items()
        if (gains := detector.get("versus_plain"))
    ]
    changes = (f"Change in {TITLES[metric]}" for metric in COMPARED)
    return [_header("Variant", "Plain AUROC", "Weighted AUROC", *changes, "AUROC is"), *rows] if rows else []


def one_detector(column: str, sections: Mapping[str, Figures], name: str) -> Rows:
    """One detector's figures in each slice of a column."""
    covered = any(section["detectors"][name]["calibrated"] for section in sections.values())
    titles = (*(TITLES[metric] for metric in COMPARED), *(_FLAG_TITLES if covered else ()))
    rows = [_header(column, "Human", "Machine", "Undecided, failed", *titles)]
    for value, section in sections.items():
        counts, detector = section["counts"], section["detectors"][name]
        rows.append(
            [
                Cell(value),
                *(Cell(f"{counts[label]:,}") for label in ("human", "machine")),
                Cell(f"{counts['undecided']:,}, {counts['failed']:,}"),
                *(figure_cell(detector, metric) for metric in COMPARED),
                *(_flag_cells(detector["calibrated"]) if covered else ()),
            ]
        )
    return rows


def every_detector(sections: Mapping[str, Figures], names: list[str]) -> Rows:
    """Each detector's AUROC in each slice of a column."""
    ranked = {value: section for value, section in sections.items() if section["counts"]["machine"]}
    rows = [
        [Cell(name), *(Cell(number(section["detectors"][name]["auroc"])) for section in ranked.values())]
        for name in names
        # Imported detectors have no scores for cut texts.
        if all(name in section["detectors"] for section in ranked.values())
    ]
    return [_header("Detector", *ranked), *rows]


def regression_lines(figures: Figures) -> list[str]:
    return [
        f"{found['detector']}: {TITLES[found['metric']]} was {found['baseline']:.4f} and is now "
        + ("not measured." if found["current"] is None else f"{found['current']:.4f}.")
        for found in look_up(figures, "baseline/regressions") or ()
    ]


_FLAG_TITLES = (TITLES["calibrated/fpr"], TITLES["calibrated/tpr"])


def _flag_cells(decided: Figures | None) -> list[Cell]:
    if decided is None:
        return [Cell("-"), Cell("-")]
    human = figure_cell(decided, "fpr", ".1%")
    if decided["human_judged"]:
        human = Cell(
            human.text, f"{human.detail}; {decided['human_flagged']:,} of {decided['human_judged']:,}"
        )
    return [human, figure_cell(decided, "tpr", ".1%")]


def _header(*titles: str) -> list[Cell]:
    return [Cell(title) for title in titles]


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def figure_cell(figures: Figures, metric: str, style: str = ".3f") -> Cell:
    value, bounds = look_up(figures, metric), look_up(figures["intervals"], metric)
    if value is None:
        return Cell("-")
    return Cell(format(value, style), " to ".join(format(bound, style) for bound in bounds or ()))


def _effect(bounds: list[float] | None) -> str:
    if bounds and bounds[0] > 0:
        return "higher"
    return "lower" if bounds and bounds[1] < 0 else "unclear"
