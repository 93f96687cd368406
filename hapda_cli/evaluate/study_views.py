"""A study's figures as tables of text, shared by the terminal, the Markdown and the page."""

from hapda_cli.evaluate.measure import Figures
from hapda_cli.evaluate.views import figure_cell
from hapda_cli.evaluate.wording import Cell, Rows

METHOD = (
    "Figures are AUROC unless headed otherwise. After a weighted detector's comes its change from the plain "
    "detector on the same texts. Ranges are 95% bootstrap intervals."
)
_SEPARATION = {"silhouette": "Silhouette", "davies_bouldin": "Davies-Bouldin", "mmd": "MMD"}


def separated(experiment: Figures) -> dict[str, Figures]:
    """The figures of each model in an experiment on separation. Empty for any other."""
    columns = experiment["columns"]
    return {
        f"{title}: {model}" if len(columns) > 1 else model: figures
        for title, column in columns.items()
        for model, figures in column.get("separation", {}).items()
    }


def rows(experiment: Figures) -> Rows:
    if models := separated(experiment):
        body = [[Cell(name), *(figure_cell(one, key) for key in _SEPARATION)] for name, one in models.items()]
        return [[Cell("Model"), *map(Cell, _SEPARATION.values())], *body]
    columns = experiment["columns"].values()
    return [
        [Cell("Detector"), *map(Cell, experiment["columns"])],
        *([Cell(name), *(_auroc(column, name) for column in columns)] for name in experiment["detectors"]),
        [Cell("Human + machine texts"), *map(_counts, columns)],
    ]


def _auroc(column: Figures, name: str) -> Cell:
    if not (figures := column["detectors"].get(name + column.get("suffix", ""))):
        return Cell("-")
    own = figure_cell(figures, "auroc")
    if "versus_plain" not in figures:
        return own
    change = figure_cell(figures["versus_plain"], "auroc", "+z.3f")
    return Cell(f"{own.text}, {change.text}", "; ".join(filter(None, [own.detail, change.detail])))


def _counts(column: Figures) -> Cell:
    seen = f"{column['seen_in_training']:,} seen in training" if column["seen_in_training"] else ""
    return Cell("{human:,} + {machine:,}".format(**column["counts"]), seen)
